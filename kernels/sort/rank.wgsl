// The stable order of a tile's elements by one digit. There is one thread for each value of a digit.
//
// Threads work in teams, each on a consecutive part of the tile. In a step, each lane of a team
// draws a rank for one element from the team's counter for its digit. A scan of the counters then
// turns those ranks into places in the tile, where each element leaves a tag: its digit above the
// place that it came from.
//
// Peers, which draw from one counter in one step, get neighbouring places in any order. Hardware
// tends to serve them by lane, so that the tags ascend; where they do not, they are put right.

{% include "scan/prefix.wgsl" %}

{% set teams = THREADS // 32 %}

const TEAM = 32u;
const TILE = {{ THREADS * items }}u;
alias Items = array<u32, {{ items }}>;

var<workgroup> counters: array<atomic<u32>, {{ teams * THREADS }}>;
var<workgroup> staged: array<u32, TILE + 1u>;
var<workgroup> disordered: u32;

// The place in the tile of one of a thread's items.
fn place_of(thread: u32, item: u32) -> u32 {
    return (thread / TEAM * {{ items }}u + item) * TEAM + (thread ^ {{ lane_flip }}u) % TEAM;
}

fn digit_in(tag: u32) -> u32 { return tag >> 16u; }
fn source_in(tag: u32) -> u32 { return tag & 0xffffu; }

fn own_items(thread: u32) -> Items {
    return Items({% for i in range(items) %}staged[place_of(thread, {{ i }}u)], {% endfor %});
}

// The tags of peers differ only in their lanes. The thread at the first rewrites them in order.
fn order_peers(thread: u32) {
    for (var first = thread; first < TILE; first += THREADS) {
        let peers = staged[first] / TEAM;
        if first > 0u && staged[first - 1u] / TEAM == peers {
            continue;
        }
        var lanes = 0u;
        for (var place = first; place < TILE && staged[place] / TEAM == peers; place++) {
            lanes |= 1u << (staged[place] % TEAM);
        }
        for (var place = first; lanes != 0u; place++) {
            staged[place] = peers * TEAM + firstTrailingBit(lanes);
            lanes &= lanes - 1u;
        }
    }
}

struct Order {
    // The tags at this thread's places.
    tags: Items,
    // The first place of the digit that has this thread's number.
    start: u32,
}

fn order_by(digits: Items, thread: u32) -> Order {
    let own_counters = thread / TEAM * THREADS;
{% for t in range(teams) %}
    atomicStore(&counters[{{ t * THREADS }}u + thread], 0u);
{% endfor %}
{% for i in range(items) %}
    workgroupBarrier(); // step
    let rank{{ i }} = atomicAdd(&counters[own_counters + digits[{{ i }}]], 1u);
{% endfor %}
    workgroupBarrier();

    let before0 = 0u;
{% for t in range(teams) %}
    let before{{ t + 1 }} = before{{ t }} + atomicLoad(&counters[{{ t * THREADS }}u + thread]);
{% endfor %}
    let start = sum_before(before{{ teams }}, thread);
{% for t in range(teams) %}
    atomicStore(&counters[{{ t * THREADS }}u + thread], start + before{{ t }});
{% endfor %}
    if thread == 0u {
        staged[TILE] = 0xffffffffu;
        disordered = 0u;
    }
    workgroupBarrier();

{% for i in range(items) %}
    let place{{ i }} = rank{{ i }} + atomicLoad(&counters[own_counters + digits[{{ i }}]]);
{% endfor %}
{% for i in range(items) %}
    staged[place{{ i }}] = (digits[{{ i }}] << 16u) | place_of(thread, {{ i }}u);
{% endfor %}
    workgroupBarrier();

    var tags = own_items(thread);
    if false{% for i in range(items) %} | (tags[{{ i }}] > staged[place_of(thread, {{ i }}u) + 1u]){% endfor %} {
        disordered = 1u;
    }
    if workgroupUniformLoad(&disordered) != 0u {
        order_peers(thread);
        workgroupBarrier();
        tags = own_items(thread);
    }
    return Order(tags, start);
}

// Takes a word for each of a thread's places, and returns those that its tags name.
fn exchange(words: Items, tags: Items, thread: u32) -> Items {
    workgroupBarrier();
{% for i in range(items) %}
    staged[place_of(thread, {{ i }}u)] = words[{{ i }}];
{% endfor %}
    workgroupBarrier();
    return Items({% for i in range(items) %}staged[source_in(tags[{{ i }}])], {% endfor %});
}
