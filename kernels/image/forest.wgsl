// A forest in which every parent precedes its children, so that links only ever decrease.

const BACKGROUND = 0xffffffffu;

var<private> steps_taken: u32 = 0u;

// Whether this thread must stop. It then asks for another round. Only steps that lower a link
// count, so every round gets further.
fn is_spent() -> bool {
    steps_taken++;
    if steps_taken > p.steps {
        atomic_or_status(0u, 1u);
    }
    return steps_taken > p.steps;
}

// Links each node on the way to its grandparent, which halves the path for those that follow.
fn root_of(start: u32) -> u32 {
    var node = start;
    var parent = load_parents(node);
    loop {
        let above = load_parents(parent);
        if above == parent || is_spent() {
            break;
        }
        atomic_min_parents(node, above);
        node = parent;
        parent = above;
    }
    return parent;
}
