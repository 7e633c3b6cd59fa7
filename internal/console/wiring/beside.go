package wiring

import "slices"

// Beside returns the other webhook exporters that are in every pipeline of this one, and so are given all that it is.
func (w Wiring) Beside(webhook string) []string {
	always, _ := w.beside(webhook)
	return always
}

// SometimesBeside returns those that are in only some of its pipelines.
func (w Wiring) SometimesBeside(webhook string) []string {
	_, sometimes := w.beside(webhook)
	return sometimes
}

func (w Wiring) beside(webhook string) (always, sometimes []string) {
	shared := map[string]int{}
	for _, p := range w.Pipelines {
		if slices.ContainsFunc(p.Exporters, func(c Component) bool { return c.ID.String() == webhook }) {
			for _, c := range addNew(nil, p.Exporters) {
				shared[c.ID.String()]++
			}
		}
	}
	for _, c := range w.Components() {
		switch id := c.ID.String(); {
		case !c.Is(Webhook) || id == webhook || shared[id] == 0:
		case shared[id] == shared[webhook]:
			always = append(always, id)
		default:
			sometimes = append(sometimes, id)
		}
	}
	return always, sometimes
}
