package results

// Configuration identifies a point within its run, and pairs it with the same point of another run. Compare two with ==.
type Configuration struct {
	Block       Dim
	Grid        int64       // blocks, where the grid varies; otherwise 0, and the kernel's problem decides it
	PaddedTo    int         // blocks an SM that unused shared memory leaves; 0 with no padding
	RegisterCap int         // 0 for none
	Tuned       TunedValues // zero unless the run is tuned
}

// BlockAndTunedOnly returns the configuration whose code and arguments this one runs: the same, with no chosen grid, padding or cap.
func (c Configuration) BlockAndTunedOnly() Configuration {
	c.Grid, c.PaddedTo, c.RegisterCap = 0, 0, 0
	return c
}

// BlockAndTunedOnly is that of the point's Configuration, along any axis.
func (p *Point) BlockAndTunedOnly() Configuration {
	return p.Configuration(VaryBlock).BlockAndTunedOnly()
}

// Configuration returns the identity of a point in a run along this axis.
func (p *Point) Configuration(axis Axis) Configuration {
	c := Configuration{Block: p.BlockDim(), RegisterCap: p.RegisterCap, Tuned: p.Tuned}
	if axis.Info().WorkFollowsGrid {
		c.Grid = p.Grid
	}
	if p.Padded() {
		c.PaddedTo = max(1, p.Occupancy.BlocksPerSM)
	}
	return c
}
