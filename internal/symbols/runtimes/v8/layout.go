package v8

import (
	"errors"
	"fmt"
)

// A release holds what one release of Node.js does not publish. Offsets are in bytes.
type release struct {
	name string

	codeData, codePositions, codeStart, codeFlags, codeSize int
	sharedName, sharedScript                                int
	pageFlags                                               int
	frameFeedback                                           int  // from the frame's bytecode
	positionFirst                                           bool // in a ScopeInfo, the position comes before the variables
	flaggedOffsets                                          bool // a position's offset in the code has two flags, and no sign
}

// releases are found by the version of V8, which stays the same throughout a release of Node.js.
var releases = map[[2]int]release{
	{11, 3}: {name: "node 20", codeData: 16, codePositions: 24, codeStart: 40, codeFlags: 48, codeSize: 56, sharedName: 16, sharedScript: 32, frameFeedback: -8, pageFlags: 8},
	{12, 4}: {name: "node 22", codeData: 8, codePositions: 16, codeStart: 40, codeFlags: 48, codeSize: 52, sharedName: 16, sharedScript: 32, frameFeedback: -16},
	{13, 6}: {name: "node 24", codeData: 8, codePositions: 16, codeStart: 40, codeFlags: 52, codeSize: 56, sharedName: 24, sharedScript: 40, frameFeedback: -16, positionFirst: true},
	{14, 6}: {name: "node 26", codeData: 8, codePositions: 16, codeStart: 40, codeFlags: 52, codeSize: 56, sharedName: 24, sharedScript: 40, frameFeedback: -16, positionFirst: true, flaggedOffsets: true},
}

// These offsets are the same in all those releases.
const (
	mapType         = 12
	arrayLength     = 8
	arrayData       = 16
	streamCode      = 8  // of an InstructionStream
	sharedData      = 8  // a function's bytecode, or what leads to it
	wrapped         = 8  // what an InterpreterData or a SharedFunctionInfoWrapper holds
	feedbackShared  = 24 // of a FeedbackVector
	debugInfoScript = 24
	scriptSource    = 8
	scriptName      = 16
	scriptID        = 64
)

// A layout says where V8 keeps what is read of it.
type layout struct {
	release

	frameContext, frameFunction, frameBytecode, regExpFrame, wasmFrame int
	functionShared, functionContext                                    int
	scopeLocalCount, scopeLocals                                       int // these count words
	kindMask, baselineKind                                             int
	literalsIndex, inliningsIndex                                      int // in deoptimisation data

	codeType, streamType, sharedType, scopeType, scriptType, oddballType int
	bytecodeType, interpreterType, debugInfoType, feedbackType           int
}

// readLayout takes the constants that V8 exports for debuggers.
func readLayout(constant func(symbol string) (int, bool)) (*layout, error) {
	major, ok := constant("_ZN2v88internal7Version6major_E")
	minor, _ := constant("_ZN2v88internal7Version6minor_E")
	if !ok {
		return nil, errors.New("the version of its Node.js cannot be read")
	}
	l := new(layout)
	if l.release, ok = releases[[2]int{major, minor}]; !ok {
		return nil, fmt.Errorf("its Node.js has V8 %d.%d, and only Node.js 20, 22, 24 and 26 are known", major, minor)
	}
	var pointerSize int
	for name, value := range map[string]*int{
		"TaggedSize":              &pointerSize,
		"off_fp_context":          &l.frameContext,
		"off_fp_function":         &l.frameFunction,
		"off_fp_bytecode_array":   &l.frameBytecode,
		"frametype_IrregexpFrame": &l.regExpFrame,
		"frametype_WasmFrame":     &l.wasmFrame,
		"class_JSFunction__shared__SharedFunctionInfo":       &l.functionShared,
		"class_JSFunction__context__Context":                 &l.functionContext,
		"scopeinfo_idx_ncontextlocals":                       &l.scopeLocalCount,
		"scopeinfo_idx_first_vars":                           &l.scopeLocals,
		"CodeKindFieldMask":                                  &l.kindMask,
		"CodeKindBaseline":                                   &l.baselineKind,
		"DeoptimizationDataLiteralArrayIndex":                &l.literalsIndex,
		"DeoptimizationDataInliningPositionsIndex":           &l.inliningsIndex,
		"type_Code__CODE_TYPE":                               &l.codeType,
		"type_InstructionStream__INSTRUCTION_STREAM_TYPE":    &l.streamType,
		"type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE": &l.sharedType,
		"type_ScopeInfo__SCOPE_INFO_TYPE":                    &l.scopeType,
		"type_Oddball__ODDBALL_TYPE":                         &l.oddballType,
		"type_Script__SCRIPT_TYPE":                           &l.scriptType,
		"type_BytecodeArray__BYTECODE_ARRAY_TYPE":            &l.bytecodeType,
		"type_InterpreterData__INTERPRETER_DATA_TYPE":        &l.interpreterType,
		"type_DebugInfo__DEBUG_INFO_TYPE":                    &l.debugInfoType,
		"type_FeedbackVector__FEEDBACK_VECTOR_TYPE":          &l.feedbackType,
	} {
		if *value, ok = constant("v8dbg_" + name); !ok {
			return nil, fmt.Errorf("its %s does not export v8dbg_%s", l.name, name)
		}
	}
	if pointerSize != 8 {
		return nil, fmt.Errorf("its %s is built with compressed pointers", l.name)
	}
	return l, nil
}
