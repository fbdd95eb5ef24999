package bpf

var lookaheadSpec = loadLookahead
