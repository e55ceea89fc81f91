package model

import "errors"

// ErrLost belongs in the error of a call that failed because a Watched model
// is gone. Such an error may quote what the model printed, so only the log gets
// its text, and players get this one.
var ErrLost = errors.New("the model stopped unexpectedly, and is being started again")

type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

// Fatal marks a step's failure as one that the rollout cannot go on from.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// IsFatal reports whether an error was marked by Fatal.
func IsFatal(err error) bool {
	return errors.As(err, new(fatalError))
}

type retryableError struct{ error }

func (e retryableError) Unwrap() error { return e.error }

// Retryable marks a value to panic with, so that the panic fails only its step.
// Any other panic is fatal.
func Retryable(err error) error {
	if err == nil {
		return nil
	}
	return retryableError{err}
}
