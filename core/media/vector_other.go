//go:build !amd64 || purego

package media

func (frame) toI420Vector(*I420) (columns, rows int) { return 0, 0 }
