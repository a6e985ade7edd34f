package cuda

// #include "bridge.h"
import "C"

import "cmp"

// Graph is work that is ready to be launched as one.
type Graph struct{ handle C.sw_executable }

// Capture makes a graph of the work that queue puts on the stream. None of it runs.
func (s Stream) Capture(queue func() error) (Graph, error) {
	if err := check("cuStreamBeginCapture_v2", C.sw_cuStreamBeginCapture_v2(s.handle, C.SW_CU_STREAM_CAPTURE_MODE_RELAXED)); err != nil {
		return Graph{}, err
	}
	var captured C.sw_graph
	queueErr := queue()
	endErr := check("cuStreamEndCapture", C.sw_cuStreamEndCapture(s.handle, &captured)) // even after an error, or the stream stays captured
	g, err := Graph{}, cmp.Or(queueErr, endErr)
	if err == nil {
		err = check("cuGraphInstantiateWithFlags", C.sw_cuGraphInstantiateWithFlags(&g.handle, captured, 0))
	}
	if captured == nil {
		return g, err
	}
	destroyErr := check("cuGraphDestroy", C.sw_cuGraphDestroy(captured))
	return g, cmp.Or(err, destroyErr)
}

// LaunchGraph queues a graph's work.
func (s Stream) LaunchGraph(g Graph) error {
	return check("cuGraphLaunch", C.sw_cuGraphLaunch(g.handle, s.handle))
}

// Destroy frees the graph.
func (g Graph) Destroy() error { return check("cuGraphExecDestroy", C.sw_cuGraphExecDestroy(g.handle)) }
