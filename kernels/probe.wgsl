// What the adapter does not report: whether `fma` rounds once, and the true subgroup size.

fn run(group: u32, thread: u32) {
{% if subgroups %}
    let subgroup_size = subgroupAdd(1u + p.zero);
{% else %}
    let subgroup_size = 0u;
{% endif %}
    // The square of 1 + 2^-12 is 1 + 2^-11 + 2^-24, whose last term a rounded product loses.
    let x = fence_f32(1.000244140625);
    let fused = fma(x, x, fence_f32(-1.00048828125)) > 0.0;
    if thread == 0u {
        store_facts(0u, u32(fused));
        store_facts(1u, subgroup_size);
    }
}
