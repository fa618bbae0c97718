// The lower envelope of each line along the middle axis of a row-major (outer, length, inner) array.
//
// Element j offers place i its own cost joined with the distance from j to i. Once a later element
// makes the better offer, it does so at all later places. So a binary tree over the line needs one
// number in each node: the first place at which its right half beats its left. Node k has the
// children 2k and 2k + 1, and element j is the leaf `p.leaves + j`.

{% include "image/offer.wgsl" %}

struct Line {
    costs: u32,
    tree: u32,
}

fn line_at(outer: u32, inner: u32) -> Line {
    return Line(outer * p.length * p.inner + inner, outer * p.leaves * p.inner + inner);
}

fn cost(line: Line, element: u32) -> T {
    return load_costs(line.costs + element * p.inner);
}

// The first of the elements below `root` that make the best offer to `place`.
fn owner(line: Line, root: u32, place: u32) -> u32 {
    var node = root;
    while node < p.leaves {
        node = 2u * node + u32(place >= load_tree(line.tree + node * p.inner));
    }
    return node - p.leaves;
}
