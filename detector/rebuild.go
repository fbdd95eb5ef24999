package detector

const maxBuilds = 4096

// noteBuild learns which build of an object is running. A rebuild moves lines and branches about, so
// the phases that ran much in the old one can now be known only by their functions.
func (l *Library) noteBuild(object, build string) {
	old, known := l.builds[object]
	if build == "" || old == build || !known && len(l.builds) >= maxBuilds {
		return
	}
	if l.builds == nil {
		l.builds = map[string]string{}
	}
	if l.builds[object] = build; !known {
		return
	}
	for _, p := range l.phases {
		inObject := 0.0
		for _, s := range p.hot.shares() {
			if s.Object == object {
				inObject += s.Share
			}
		}
		p.rebuilt = p.rebuilt || inObject > leastEffect
	}
}

// differenceFrom returns how far some samples are from a phase, in the views that still hold for it.
func (p *phase) differenceFrom(s *signature) difference {
	c := contrast{x: s, y: &p.signature}
	if p.rebuilt {
		return c.functions()
	}
	return c.difference(1)
}
