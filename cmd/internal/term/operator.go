package term

// StartsRunsByHand makes a console a guard.Operator: the person there has typed the command that runs.
func (*Console) StartsRunsByHand() {}
