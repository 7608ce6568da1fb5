package time

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/workflow-automator/wfa/guard/effect"
	"github.com/workflow-automator/wfa/guard/runner"
	"github.com/workflow-automator/wfa/luart"
)

func signedSeconds(text string) (float64, error) {
	unsigned, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	d, err := effect.ParseDuration(unsigned)
	if negative {
		d = -d
	}
	return d.Seconds(), err
}

type units struct {
	Years   int     `opt:"years"`
	Months  int     `opt:"months"`
	Weeks   int     `opt:"weeks"`
	Days    int     `opt:"days"`
	Hours   float64 `opt:"hours"`
	Minutes float64 `opt:"minutes"`
	Seconds float64 `opt:"seconds"`
}

// amount is a duration, a number of seconds or a table of units.
type amount struct{ units units }

// UnmarshalLua implements [luart.Unmarshaler].
func (a *amount) UnmarshalLua(v luart.Value) (err error) {
	switch v.Kind() {
	case luart.KindString:
		a.units.Seconds, err = signedSeconds(v.String())
		return err
	case luart.KindNumber:
		return luart.Unpack(v, &a.units.Seconds)
	}
	return luart.Unpack(v, &a.units)
}

type addArgs struct {
	Time   instant `arg:"time" type:"number"`
	Amount amount  `arg:"amount" type:"string|number|table<string, number>"`
	zoneOption
}

func (c calendar) add(ctx context.Context, a addArgs) (float64, error) {
	zone, err := c.zone(ctx, a.zoneOption)
	if err != nil {
		return 0, err
	}
	u, sum := a.Amount.units, float64(a.Time)
	months, days := 12*float64(u.Years)+float64(u.Months), 7*float64(u.Weeks)+float64(u.Days)
	if math.Abs(months)+math.Abs(days) > math.MaxInt32 {
		sum = math.Inf(1)
	} else if months != 0 || days != 0 {
		wall := addMonths(wallOf(a.Time.in(zone)), int(months)).AddDate(0, 0, int(days))
		sum = secondsOf(whenShown(wall, zone))
	}
	if sum += 3600*u.Hours + 60*u.Minutes + u.Seconds; !instant(sum).valid() {
		return 0, effect.Faultf(effect.KindArgument, "the result is not in the years 1 to 9999")
	}
	return sum, nil
}

// addMonths stops at the last day of a shorter month.
func addMonths(wall time.Time, months int) time.Time {
	moved := wall.AddDate(0, months, 0)
	if moved.Day() != wall.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

type sinceArgs struct {
	Earlier instant `arg:"earlier" type:"number"`
	Unit    string  `opt:"unit" enum:"seconds,minutes,hours,days,weeks" help:"seconds by default; days and weeks go by the calendar, across clock changes"`
	zoneOption
}

type diffArgs struct {
	Later instant `arg:"later" type:"number"`
	sinceArgs
}

func (c calendar) since(ctx context.Context, a sinceArgs) (float64, error) {
	return c.diff(ctx, diffArgs{instant(secondsOf(runner.Now(ctx))), a})
}

func (c calendar) diff(ctx context.Context, a diffArgs) (float64, error) {
	zone, err := c.zone(ctx, a.zoneOption)
	if err != nil {
		return 0, err
	}
	elapsed := math.Round(float64(a.Later-a.Earlier)*1e6) / 1e6
	days := (secondsOf(wallOf(a.Later.in(zone))) - secondsOf(wallOf(a.Earlier.in(zone)))) / 86400
	switch a.Unit {
	case "minutes":
		return elapsed / 60, nil
	case "hours":
		return elapsed / 3600, nil
	case "days":
		return days, nil
	case "weeks":
		return days / 7, nil
	}
	return elapsed, nil
}

type startArgs struct {
	Time instant `arg:"time" type:"number"`
	Unit string  `arg:"unit" enum:"hour,day,week,month,quarter,year"`
	zoneOption
}

func (c calendar) startOf(ctx context.Context, a startArgs) (float64, error) {
	zone, err := c.zone(ctx, a.zoneOption)
	if err != nil {
		return 0, err
	}
	t := a.Time.in(zone)
	year, month, day := t.Date()
	switch a.Unit {
	case "hour":
		return float64(t.Unix() - int64(60*t.Minute()+t.Second())), nil
	case "week":
		day -= isoWeekday(t) - 1
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "year":
		month, day = time.January, 1
	}
	return secondsOf(whenShown(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), zone)), nil
}
