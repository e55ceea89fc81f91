// Package media turns a model's tensors into the pictures that an encoder takes.
//
// Every processor and device gives the same bytes, by these rules.
//
// A float sample is widened to float32. Its range's offset is added and the sum
// multiplied by the range's scale (see [Geometry.Scaling]), each in float32 and
// never fused. The result is clamped to 0..255 and truncated; NaN gives 0.
//
// A picture of odd width or height repeats its last column or row.
//
// Colour is BT.601 limited range. Each pixel gives
//
//	Y = (66*R + 129*G + 25*B + 0x1080) >> 8
//
// Each block of 2x2 pixels is averaged channel by channel, as
// (a + b + c + d + 2) >> 2, and the averages give
//
//	U = (112*B - 74*G - 38*R + 0x8080) >> 8
//	V = (112*R - 94*G - 18*B + 0x8080) >> 8
package media
