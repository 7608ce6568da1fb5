package survey

import "errors"

// Config is all that the script could reach in a run. luart.SurveyConfig describes its fields.
type Config struct {
	Modules []Module
	Globals []string
	Load    func(module string) (Source, error)
	Amend   func(header Value)
}

// Module is a global table of functions and constants. With no name, these are globals themselves.
type Module struct {
	Name   string
	Funcs  []Func
	Values []Constant
}

// Constant is a field of a module.
type Constant struct {
	Name  string
	Value Value
}

// Func is a declared Go function.
type Func interface {
	// Name is empty for the function that makes its module callable.
	Name() string
	Role() Role
	Params() []Param
	HasOptions() bool
	// Unpack reads arguments as a run does, and returns a pointer to their Go struct.
	// It is vague if a field stayed zero because its value is not known.
	Unpack(args []Value) (unpacked any, vague bool, err error)
	// Result returns the class of the result, or nil, and whether there may be several results.
	Result() (class Class, several bool)
}

// ErrUnknownOption matches the error of [Func.Unpack] for an option that the function does not have.
var ErrUnknownOption = errors.New("unknown option")

// Param is a positional parameter of a [Func].
type Param struct {
	Name           string
	Optional, Rest bool
}

// Class is a type of table that a [Func] returns. Classes of the same type are equal.
type Class interface {
	// Method returns a method and its name in messages, or nil.
	Method(name string) (method Func, title string)
	// Field reports whether there is such a field, and returns its class if it has one.
	Field(name string) (class Class, found bool)
	// Names lists the fields and then the methods.
	Names() []string
}

// Role says how a [Func] steers the script. Package luart describes each role.
type Role uint8

// The roles.
const (
	RoleStep Role = iota + 1
	RoleBranch
	RoleMap
	RolePick
)
