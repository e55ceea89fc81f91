//go:build cuda

// Package nvrtc is NVIDIA's run-time compiler. It is loaded when first needed, so
// that one binary works with the NVRTC of CUDA 12 or 13, or of a PyTorch install.
package nvrtc

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdlib.h>

// The header gives each function's type, and the library its address.
#define FUNCTION(name) ((__typeof__(name) *)dlsym(library, #name))

static const char *describe(void *library, nvrtcResult result) { return FUNCTION(nvrtcGetErrorString)(result); }

static nvrtcResult version(void *library, int *major, int *minor) { return FUNCTION(nvrtcVersion)(major, minor); }

static const char *location(void *library) {
  Dl_info info;
  return dladdr(FUNCTION(nvrtcVersion), &info) ? info.dli_fname : "";
}

static nvrtcResult countCapabilities(void *library, int *count) { return FUNCTION(nvrtcGetNumSupportedArchs)(count); }

static nvrtcResult listCapabilities(void *library, int *list) { return FUNCTION(nvrtcGetSupportedArchs)(list); }

static nvrtcResult createProgram(void *library, nvrtcProgram *program, const char *text, const char *name, int count,
                                 const char **texts, const char **names) {
  return FUNCTION(nvrtcCreateProgram)(program, text, name, count, texts, names);
}

static nvrtcResult compileProgram(void *library, nvrtcProgram program, int count, const char **options) {
  return FUNCTION(nvrtcCompileProgram)(program, count, options);
}

static nvrtcResult destroyProgram(void *library, nvrtcProgram *program) { return FUNCTION(nvrtcDestroyProgram)(program); }

enum { LOG, PTX, CUBIN };

static nvrtcResult outputSize(void *library, nvrtcProgram program, int kind, size_t *size) {
  return (kind == LOG ? FUNCTION(nvrtcGetProgramLogSize) : kind == PTX ? FUNCTION(nvrtcGetPTXSize) : FUNCTION(nvrtcGetCUBINSize))(program, size);
}

static nvrtcResult output(void *library, nvrtcProgram program, int kind, char *into) {
  return (kind == LOG ? FUNCTION(nvrtcGetProgramLog) : kind == PTX ? FUNCTION(nvrtcGetPTX) : FUNCTION(nvrtcGetCUBIN))(program, into);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unsafe"
)

// OldestMajor is the oldest CUDA that is supported.
const OldestMajor = 12

// Compiler is a loaded NVRTC.
type Compiler struct {
	// Major is its version of CUDA.
	Major   int
	library unsafe.Pointer
}

// Load finds the newest NVRTC whose code a driver of that major version runs.
func Load(driverMajor int) (*Compiler, error) {
	var names cStrings
	defer names.free()
	for major := driverMajor; major >= OldestMajor; major-- {
		if library := C.dlopen(names.add(fmt.Sprint("libnvrtc.so.", major)), C.RTLD_NOW); library != nil {
			compiler := &Compiler{major, library}
			return compiler, compiler.loadBuiltins()
		}
	}
	return nil, fmt.Errorf("cannot load libnvrtc.so.%d or an older one, as the driver needs; "+
		"install that CUDA toolkit's NVRTC and add its folder to LD_LIBRARY_PATH", driverMajor)
}

// loadBuiltins helps an NVRTC that does not look beside itself for its second
// library. If that is not there either, the first compilation says so.
func (c *Compiler) loadBuiltins() error {
	var major, minor C.int
	if err := c.check("nvrtcVersion", C.version(c.library, &major, &minor)); err != nil {
		return err
	}
	var names cStrings
	defer names.free()
	folder := filepath.Dir(C.GoString(C.location(c.library)))
	C.dlopen(names.add(fmt.Sprintf("%s/libnvrtc-builtins.so.%d.%d", folder, major, minor)), C.RTLD_NOW)
	return nil
}

func (c *Compiler) check(call string, result C.nvrtcResult) error {
	if result == C.NVRTC_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %s", call, C.GoString(C.describe(c.library, result)))
}

// Capabilities lists the compute capabilities that it compiles for, such as 90.
func (c *Compiler) Capabilities() ([]int, error) {
	var count C.int
	if err := c.check("nvrtcGetNumSupportedArchs", C.countCapabilities(c.library, &count)); err != nil {
		return nil, err
	}
	list, capabilities := make([]C.int, count), make([]int, count)
	err := c.check("nvrtcGetSupportedArchs", C.listCapabilities(c.library, unsafe.SliceData(list)))
	for i, capability := range list {
		capabilities[i] = int(capability)
	}
	return capabilities, err
}

// Compile builds one of the files, which may include the others. It returns
// machine code for an architecture like sm_90, and PTX for one like compute_90.
func (c *Compiler) Compile(files map[string]string, main, architecture string) (_ string, err error) {
	var texts, names, rest cStrings
	defer func() { texts.free(); names.free(); rest.free() }()
	for name, text := range files {
		texts.add(text)
		names.add(name)
	}
	var program C.nvrtcProgram
	created := C.createProgram(c.library, &program, rest.add(files[main]), rest.add(main), C.int(len(files)), &texts[0], &names[0])
	if err := c.check("nvrtcCreateProgram", created); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, c.check("nvrtcDestroyProgram", C.destroyProgram(c.library, &program))) }()

	options := []*C.char{rest.add("--std=c++17"), rest.add("--gpu-architecture=" + architecture), rest.add("--generate-line-info")}
	if err := c.check("nvrtcCompileProgram", C.compileProgram(c.library, program, C.int(len(options)), &options[0])); err != nil {
		log, logErr := c.output(program, C.LOG)
		return "", errors.Join(fmt.Errorf("%w for %s:\n%s", err, architecture, log), logErr)
	}
	if strings.HasPrefix(architecture, "sm_") {
		return c.output(program, C.CUBIN)
	}
	return c.output(program, C.PTX)
}

func (c *Compiler) output(program C.nvrtcProgram, kind C.int) (string, error) {
	var size C.size_t
	if err := c.check("sizing NVRTC's output", C.outputSize(c.library, program, kind, &size)); err != nil {
		return "", err
	}
	data := make([]byte, size+1)
	err := c.check("reading NVRTC's output", C.output(c.library, program, kind, (*C.char)(unsafe.Pointer(&data[0]))))
	if kind == C.CUBIN {
		return string(data[:size]), err
	}
	return strings.TrimRight(string(data), "\x00"), err
}

// cStrings is a list of C strings that are freed together.
type cStrings []*C.char

func (s *cStrings) add(text string) *C.char {
	*s = append(*s, C.CString(text))
	return (*s)[len(*s)-1]
}

func (s *cStrings) free() {
	for _, text := range *s {
		C.free(unsafe.Pointer(text))
	}
}
