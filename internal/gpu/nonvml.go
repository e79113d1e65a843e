//go:build !cgo

package gpu

func openNVML(string) Reader { return nil }
