package ingest_test

import (
	"slices"
	"strings"
	"testing"
)

func TestNumbersAsLabelsKeepTheirFirstSpelling(t *testing.T) {
	checkCases(t, []logCase{
		{name: "decimal commas", logs: logs("s;a;r;done 1,0;0,50;1;0 1;0,5;1;0 2,0;−1,0;1;1"), links: "1.0>1.0 1.0>2.0 2.0>end", actions: "-1.0 0.50"},
		{name: "quotes, padding and line breaks", logs: logs(`note,s,a,r,done "x y",~1.0~,"20.0",1,0  ,2.00,30.0,1,1`), links: "1.0>2.00 2.00>end", actions: "20.0 30.0"},
		{name: "a next state comes first", logs: logs("s,a,r,next_s 0,x,1,1.0 1,x,1,0.0"), links: "0>1.0 1.0>0"},
		{name: "each part has its own", logs: logs(`s,a,r,done "[1.0,1]",x,1,0 "[1,1.0]",x,1,1`), links: "1.0|1>1.0|1 1.0|1>end"},
		{name: "thousands", logs: logs(`s,a,r,done 0,"1,200.0",1,1`), links: "0>end", actions: "1200"},
		{
			name: "JSON", links: "1.0|2>3|4.0 3|4.0>end", actions: "20.0 3E1",
			logs: logs(`{"s":[1.0,~2],"a":~20.0,"r":1,"done":0}  {"a":3E1,"s":[3,"4.0"],"r":1,"done":1}`),
		},
	})
	// Far into a file, and in a second one.
	const header = "s,a,r,next_s\n"
	r := mustIngest(t, nil, header+strings.Repeat("0,1,1,0\n", 70_000)+"0,2.0,1,0\n0,2,1,0\n", header+"0,1.0,1,0\n0,3.00,1,0\n")
	if !slices.Equal(r.Actions, []string{"1", "2.0", "3.00"}) {
		t.Errorf("got the actions %q", r.Actions)
	}
}
