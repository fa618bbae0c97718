// The sum of the counts that a workgroup's earlier threads hold. Every thread must call it.

{% if SUBGROUP %}
var<workgroup> subgroup_sums: array<u32, {{ THREADS // SUBGROUP }}>;

fn sum_before(count: u32, thread: u32) -> u32 {
    let subgroup = thread / {{ SUBGROUP }}u;
    var sum = subgroupInclusiveAdd(count);
    workgroupBarrier();
    if thread % {{ SUBGROUP }}u == {{ SUBGROUP - 1 }}u {
        subgroup_sums[subgroup] = sum;
    }
    workgroupBarrier();
    {% for earlier in range(THREADS // SUBGROUP - 1) %}
    sum += select(0u, subgroup_sums[{{ earlier }}], {{ earlier }}u < subgroup);
    {% endfor %}
    return sum - count;
}
{% else %}
var<workgroup> thread_counts: array<u32, THREADS>;
var<workgroup> sixteen_sums: array<u32, THREADS / 16u>;

fn sum_before(count: u32, thread: u32) -> u32 {
    thread_counts[thread] = count;
    workgroupBarrier();
    var sum = 0u;
    for (var earlier = thread & ~15u; earlier < thread; earlier++) {
        sum += thread_counts[earlier];
    }
    if thread % 16u == 15u {
        sixteen_sums[thread / 16u] = sum + count;
    }
    workgroupBarrier();
    for (var earlier = 0u; earlier < thread / 16u; earlier++) {
        sum += sixteen_sums[earlier];
    }
    return sum;
}
{% endif %}
