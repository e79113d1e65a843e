package tests

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

const terminalKey = "terminal"

// terminal is a story's pseudo-terminal, with one command at a time on it.
type terminal struct {
	environ []string
	cmd     *exec.Cmd
	master  *os.File
	done    chan struct{}
	mu      sync.Mutex
	unread  string
}

func terminalOf(ts *testscript.TestScript) *terminal { return ts.Value(terminalKey).(*terminal) }

// terminal COMMAND...: starts a command on a new terminal of 24 rows and 80 columns.
func openTerminal(ts *testscript.TestScript, _ bool, args []string) {
	t := terminalOf(ts)
	cmd, done := exec.Command("/usr/bin/env", args...), make(chan struct{})
	cmd.Dir, cmd.Env = ts.MkAbs("."), append(slices.Clone(t.environ), "TERM=dumb", "PATH="+ts.Getenv("PATH"))
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	ts.Check(err)
	t.mu.Lock()
	t.cmd, t.master, t.done, t.unread = cmd, master, done, ""
	t.mu.Unlock()
	ts.Defer(func() { _ = cmd.Process.Kill() })
	go func() {
		_ = cmd.Wait() // ended reads the status
		close(done)
	}()
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := master.Read(buffer)
			if err != nil {
				return
			}
			t.mu.Lock()
			t.unread += strings.ReplaceAll(string(buffer[:n]), "\r", "")
			t.mu.Unlock()
		}
	}()
}

// type TEXT: types a line, or Ctrl-C for ^C. A TEXT that ends in ^I ends in a tab instead of Enter.
func typeText(ts *testscript.TestScript, _ bool, args []string) {
	_, err := terminalOf(ts).master.WriteString(strings.NewReplacer("^C\r", "\x03", "^I\r", "\t").Replace(args[0] + "\r"))
	ts.Check(err)
}

// expect PATTERN: within half a minute the terminal shows a match, after the last one.
func expect(ts *testscript.TestScript, _ bool, args []string) {
	t, pattern := terminalOf(ts), regexp.MustCompile("(?m)"+args[0])
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		t.mu.Lock()
		unread, at := t.unread, pattern.FindStringIndex(t.unread)
		if at != nil {
			t.unread = t.unread[at[1]:]
		}
		t.mu.Unlock()
		if at != nil {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("no match for %s in %q", args[0], unread)
		}
	}
}

// resize: the window becomes 50 rows of 132 columns.
func resize(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(pty.Setsize(terminalOf(ts).master, &pty.Winsize{Rows: 50, Cols: 132}))
}

// hang-up: the terminal is lost, as with a dropped connection.
func hangUp(ts *testscript.TestScript, _ bool, _ []string) {
	t := terminalOf(ts)
	// Closing alone would wait for the read in progress.
	ts.Check(exec.Command("kill", "-HUP", "--", "-"+strconv.Itoa(t.cmd.Process.Pid)).Run())
	ts.Check(t.master.Close())
}

// ended CODE: within half a minute the terminal's command ends with that status.
func ended(ts *testscript.TestScript, _ bool, args []string) {
	t := terminalOf(ts)
	select {
	case <-t.done:
	case <-time.After(30 * time.Second):
		ts.Fatalf("it goes on")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if code := strconv.Itoa(t.cmd.ProcessState.ExitCode()); code != args[0] {
		ts.Fatalf("exit status %s, want %s, after %q", code, args[0], t.unread)
	}
}
