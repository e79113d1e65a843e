package job

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	comment     = regexp.MustCompile(`(^|\s)#.*`)
	pipOption   = regexp.MustCompile(`^(--[\w-]+|-\w)[\s=]*(.*)$`)
	pipPackage  = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*\s*(\[[^\]]*\])?\s*($|[<>~!(;@]|==)`)
	namedFile   = regexp.MustCompile(`^[\w.-]+\s*@\s*(file://|[./~$])`)
	packageFile = regexp.MustCompile(`\.(whl|tar\.gz|zip)$`)
	hashOption  = regexp.MustCompile(`\s+--hash[=\s]\S+`)
)

// requirements reads a file in pip's format, of constraints if so marked.
func (g *gathering) requirements(place, typed string, constraints bool) {
	name, text := g.read(place, typed)
	if slices.Contains(g.reading, name) || len(g.reading) > 32 {
		g.fail(place, name+" includes itself; remove the -r line")
		return
	}
	g.reading = append(g.reading, name)
	joined := ""
	for i, line := range strings.Split(text+"\n", "\n") {
		line, continued := strings.CutSuffix(strings.TrimSpace(comment.ReplaceAllString(line, "")), `\`)
		if joined += line; !continued {
			g.requirement(fmt.Sprintf("%s:%d", name, i+1), path.Dir(name), strings.TrimSpace(joined), constraints)
			joined = ""
		}
	}
	g.reading = g.reading[:len(g.reading)-1]
}

// requirement reads one line in pip's format, typed in a file of folder dir.
func (g *gathering) requirement(place, dir, line string, constraint bool) {
	if line == "" || !g.public(place, line) {
		return
	}
	if m := pipOption.FindStringSubmatch(line); m != nil {
		g.option(place, dir, m[1], m[2])
		return
	}
	line = namedFile.ReplaceAllString(line, "$1")
	switch plain := hashOption.ReplaceAllString(line, ""); {
	case strings.Contains(line, "\n"):
		g.fail(place, fmt.Sprintf("%q has several lines; give each package as an item of its own", line))
	case packageFile.MatchString(plain) && !strings.Contains(plain, "http://") && !strings.Contains(plain, "https://"):
		g.spec.Wheels = append(g.spec.Wheels, g.file(place, beside(dir, plain)))
	case strings.IndexAny(line, "./~$") == 0 || strings.HasPrefix(line, "file://"):
		g.sourceFolder(place, line)
	case !pipPackage.MatchString(plain) && !remote.MatchString(plain):
		g.fail(place, fmt.Sprintf(`%q is not a pip package; write it like "wandb" or "wandb==0.17", with two = signs`, line))
	case constraint:
		g.spec.Constraints = append(g.spec.Constraints, plain)
	default:
		g.spec.Pip = append(g.spec.Pip, line)
	}
}

func (g *gathering) sourceFolder(place, typed string) {
	g.fail(place, fmt.Sprintf("%q is a folder of source, but a toolchain is locked and shared between jobs; "+
		`build a wheel and list that, or set PYTHONPATH = "${GSUB_PROJECT}" under [env]`, typed))
}

func (g *gathering) option(place, dir, flag, value string) {
	switch flag {
	case "-r", "--requirement", "-c", "--constraint":
		g.requirements(place, beside(dir, value), flag == "-c" || flag == "--constraint")
	case "-e", "--editable":
		g.sourceFolder(place, value)
	case "-i":
		g.index(place, dir, "--index-url", value)
	case "-f":
		g.index(place, dir, "--find-links", value)
	case "--index-url", "--extra-index-url", "--find-links":
		g.index(place, dir, flag, value)
	case "--no-index":
		g.spec.PipOptions = append(g.spec.PipOptions, flag)
	case "--pre":
		g.spec.PipOptions = append(g.spec.PipOptions, "--prerelease=allow")
	case "--trusted-host", "--no-binary", "--only-binary":
		g.spec.PipOptions = append(g.spec.PipOptions, flag+"="+value)
	case "--prefer-binary", "--require-hashes": // what gsub does anyway
	default:
		g.fail(place, fmt.Sprintf("gsub does not know pip's option %s; remove it", flag))
	}
}

func (g *gathering) index(place, dir, flag, value string) {
	switch {
	case !g.public(place, value):
	case remote.MatchString(value):
		g.spec.PipOptions = append(g.spec.PipOptions, flag+"="+value)
	default:
		g.spec.WheelFolders = append(g.spec.WheelFolders, g.folder(place, beside(dir, value)))
	}
}
