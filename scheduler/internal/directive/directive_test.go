package directive

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"gsub/internal/seeded"
	"gsub/scheduler"
)

func TestJobName(t *testing.T) {
	for name, want := range map[string]string{"train": "train", "3d@unet (v2)": "j3d_unet_v2", "é": "e", "e\u0301": "e", "实验": "job", "a/b": "a_b", "None": "jNone"} {
		if got := JobName(name); got != want {
			t.Errorf("JobName(%q) = %q, want %q", name, got, want)
		}
	}
	safe := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]{0,63}$`)
	seeded.Check(t, func(t *rapid.T) {
		if got := JobName(rapid.String().Draw(t, "name")); !safe.MatchString(got) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestOptionsSurviveADirective(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		words := []string{"--comment", "v" + rapid.StringMatching(`[a-z "'#$,=é-]{0,12}`).Draw(t, "value")}
		groups, err := Split(Lines("#SBATCH", []Option{{Words: words}}), "#SBATCH")
		if err != nil || len(groups) != 1 || !slices.Equal(groups[0], words) {
			t.Fatalf("%q came back as %q, %v", words, groups, err)
		}
	})
}

func TestSplitRefuses(t *testing.T) {
	for raw, want := range map[string]string{"--qos=a\nrm -rf ~": "control character", `--comment="open`: "never closed", "qos=long": "does not start with a dash"} {
		if _, err := Split([]string{raw}, "#SBATCH"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", raw, err, want)
		}
	}
}

func TestReceiptIsUncertain(t *testing.T) {
	id := regexp.MustCompile(`^(\d+)$`)
	for _, c := range []struct {
		stdout    string
		err       error
		uncertain bool
	}{
		{"", nil, true},
		{"42[].pbs1\n", nil, true},
		{"", errors.New("sbatch failed: Socket timed out on send/recv operation"), true},
		{"", errors.New("sbatch failed: invalid partition specified"), false},
	} {
		if _, err := Receipt(id, c.stdout, "", c.err); err == nil || errors.Is(err, scheduler.ErrUncertain) != c.uncertain {
			t.Errorf("%q, %v: got %v", c.stdout, c.err, err)
		}
	}
}
