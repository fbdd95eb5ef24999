package ui

// colours are Okabe and Ito's, then some of Paul Tol's: both sets suit colour-blind readers. Black
// text can be read on all of them.
var colours = [...]string{
	"#56B4E9", "#E69F00", "#009E73", "#F0E442", "#CC79A7", "#D55E00",
	"#99DDFF", "#AAAA00", "#FFAABB", "#44BB99", "#EEDD88", "#BBBBBB",
}

// Colour returns a phase's colour, as #RRGGBB.
func Colour(phase int) string { return colours[uint(phase-1)%uint(len(colours))] }
