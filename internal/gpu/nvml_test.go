//go:build cgo

package gpu

import (
	"math"
	"os/exec"
	"testing"
)

func TestAnOldDriverGivesWhatItHas(t *testing.T) {
	library := t.TempDir() + "/libnvidia-ml.so.1"
	if openNVML(library) != nil {
		t.Fatal("a missing library opened")
	} else if out, err := exec.Command("gcc", "-shared", "-fPIC", "-o", library, "testdata/nvml.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	got, err := openNVML(library)(false)
	if d := got[0]; err != nil || d.Model != "Tesla K80" || d.Capability != "3.7" || d.Use != 42 || d.Memory != 2 || d.Total != 8 || !math.IsNaN(d.Watts) {
		t.Errorf("got %+v, %v", d, err)
	}
}
