package sif

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	format "github.com/sylabs/sif/v2/pkg/sif"
	"golang.org/x/sys/unix"

	"gsub/internal/files"
	"gsub/internal/proc"
)

const configName = "oci-config.json"

// convert writes layers, given from the bottom up, as a SIF.
func (c Client) convert(ctx context.Context, layers []layer, arch string, config Config, out string) error {
	layers = slices.Concat([]layer{mountPoints(config)}, layers, []layer{runtimeFiles(config)})
	slices.Reverse(layers)
	squashfs, known := files.Sibling(out), newHindsight()
	defer os.Remove(squashfs)
	err := errAgain
	for errors.Is(err, errAgain) {
		err = c.squash(ctx, squashfs, func(w io.Writer) error { return flatten(w, layers, known) })
	}
	if err != nil {
		return err
	}
	root, err := os.Open(squashfs)
	if err != nil {
		return err
	}
	defer root.Close()
	partition, err := format.NewDescriptorInput(format.DataPartition, root, format.OptPartitionMetadata(format.FsSquash, format.PartPrimSys, arch))
	if err != nil {
		return err
	}
	image, err := format.CreateContainerAtPath(out, format.OptCreateWithLaunchScript("#!/usr/bin/env run-singularity\n"),
		format.OptCreateWithDescriptors(configObject(config), partition))
	if err != nil {
		return err
	}
	return image.UnloadContainer()
}

func configObject(config Config) format.DescriptorInput {
	text, _ := json.Marshal(config)
	object, _ := format.NewDescriptorInput(format.DataGenericJSON, bytes.NewReader(text), format.OptObjectName(configName)) // fails only for a long name
	return object
}

type counter struct {
	io.Writer
	n atomic.Int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n.Add(int64(n))
	return n, err
}

// report tells of progress, ever less often, until stop is called.
func (c Client) report(progress func() string) (stop func()) {
	done := make(chan struct{})
	go func() {
		for pause := 3 * time.Second; ; pause += time.Second {
			select {
			case <-done:
				return
			case <-time.After(pause):
				c.Say(progress())
			}
		}
	}()
	return func() { close(done) }
}

// squash streams a tar into mksquashfs, so no tree is ever unpacked.
func (c Client) squash(ctx context.Context, out string, produce func(io.Writer) error) error {
	program, err := c.Mksquashfs(ctx)
	if err != nil {
		return err
	}
	// gzip's higher levels take many times as long for a tenth less.
	compression := []string{"-comp", "gzip", "-Xcompression-level", "1"}
	if c.Zstd {
		compression = []string{"-comp", "zstd", "-Xcompression-level", "3"}
	}
	// Left alone, mksquashfs takes every core of a login node and a quarter of its memory.
	cmd := exec.CommandContext(ctx, program, append([]string{
		"-", out, "-tar", "-noappend", "-quiet", "-no-progress", "-all-root", "-no-xattrs", "-root-mode", "755",
		"-processors", strconv.Itoa(min(runtime.NumCPU(), 4)), "-mem", "256M",
	}, compression...)...)
	cmd.Env = proc.Without(os.Environ(), func(name string) bool { return name == "SOURCE_DATE_EPOCH" })
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	cmd.Stdin = reader
	_, _ = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, 1<<20) // fewer switches between the two
	sent, produced := &counter{Writer: writer}, make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(sent, 256<<10)
		produced <- cmp.Or(produce(buffered), buffered.Flush())
		_ = writer.Close()
	}()
	defer c.report(func() string { return "converted " + files.Size(sent.n.Load()) })()
	_, _, squashErr := proc.Output(c.Run, cmd)
	_ = reader.Close()
	// mksquashfs may take a stream that was cut short for a whole one, so the producer's word comes first.
	switch err := <-produced; {
	case ctx.Err() != nil, err == nil, errors.Is(err, syscall.EPIPE):
		return cmp.Or(ctx.Err(), squashErr)
	case errors.Is(err, errAgain), errors.As(err, new(*Error)):
		return err
	default:
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
}

var errUnreadable = errors.New("a layer of the image is damaged or cut short")
