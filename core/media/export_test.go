package media

// ToI420Portable is ToI420 as on a processor with no kernels.
func (v *Video) ToI420Portable(index int, dst *I420) error {
	frame, err := v.frame(index)
	if err == nil {
		frame.toI420Portable(dst, 0, 0, dst.Height)
	}
	return err
}
