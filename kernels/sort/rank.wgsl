// The stable order of a tile's elements by one digit. There is one thread for each value of a digit.
//
// Threads work in teams, each on a consecutive part of the tile, one element a lane at a time. A
// lane finds its peers, the lanes with the same digit, and the team's counter for that digit says how
// many came before them. A scan of the counters then turns ranks in a team into places in the tile.

{% include "scan/prefix.wgsl" %}

{% set bits = THREADS.bit_length() - 1 %}
{% set teams = THREADS // team %}

const TEAM = {{ team }}u;
const TILE = {{ THREADS * items }}u;
alias Items = array<u32, {{ items }}>;

var<workgroup> counters: array<atomic<u32>, {{ teams * THREADS }}>;
var<workgroup> staged: array<u32, TILE>;

// The place in the tile of one of a thread's items.
fn place_of(thread: u32, item: u32) -> u32 {
    return (thread / TEAM * {{ items }}u + item) * TEAM + thread % TEAM;
}

fn rank_in_team(digit: u32, thread: u32) -> u32 {
    let counter = thread / TEAM * THREADS + digit;
    let own = 1u << thread % TEAM;
{% if team == SUBGROUP %}
    var peers = {{ 2 ** team - 1 }}u;
    {% for bit in range(bits) %}
    let one{{ bit }} = (digit & {{ 2 ** bit }}u) != 0u;
    peers &= subgroupBallot(one{{ bit }}).x ^ select(0xffffffffu, 0u, one{{ bit }});
    {% endfor %}
    let rank = countOneBits(peers & (own - 1u));
    var earlier = 0u;
    if rank == 0u {
        earlier = atomicAdd(&counters[counter], countOneBits(peers));
    }
    return subgroupShuffle(earlier, firstTrailingBit(peers)) + rank;
{% else %}
    // Without ballots, the peers sign in on the counter's upper half.
    atomicAdd(&counters[counter], (own << 16u) + 1u);
    workgroupBarrier();
    let word = atomicLoad(&counters[counter]);
    workgroupBarrier();
    atomicSub(&counters[counter], own << 16u);
    return (word & 0xffffu) - countOneBits((word >> 16u) & ~(own - 1u));
{% endif %}
}

struct Order {
    places: Items,
    // The first place of the digit that has this thread's number.
    start: u32,
}

fn order_by(digits: Items, thread: u32) -> Order {
{% for t in range(teams) %}
    atomicStore(&counters[{{ t * THREADS }}u + thread], 0u);
{% endfor %}
    workgroupBarrier();
    var order: Order;
{% for i in range(items) %}
    order.places[{{ i }}] = rank_in_team(digits[{{ i }}], thread);
{% endfor %}
    workgroupBarrier();

    let before0 = 0u;
{% for t in range(teams) %}
    let before{{ t + 1 }} = before{{ t }} + atomicLoad(&counters[{{ t * THREADS }}u + thread]);
{% endfor %}
    order.start = sum_before(before{{ teams }}, thread);
{% for t in range(teams) %}
    atomicStore(&counters[{{ t * THREADS }}u + thread], order.start + before{{ t }});
{% endfor %}
    workgroupBarrier();

{% for i in range(items) %}
    order.places[{{ i }}] += atomicLoad(&counters[thread / TEAM * THREADS + digits[{{ i }}]]);
{% endfor %}
    return order;
}

// Sends a thread's words to their places, and returns those that arrive at its own.
fn exchange(words: Items, places: Items, thread: u32) -> Items {
    workgroupBarrier();
{% for i in range(items) %}
    staged[places[{{ i }}]] = words[{{ i }}];
{% endfor %}
    workgroupBarrier();
    return Items({% for i in range(items) %}staged[place_of(thread, {{ i }}u)], {% endfor %});
}
