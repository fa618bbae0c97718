// LU with partial pivoting of small matrices, then both substitutions, with a thread for each row.
//
// Rows stay with their threads and exchange only their places. The pivot's row goes to workgroup
// memory, where it stays as a row of U; the others subtract it and move one element left. A team
// carries SIDES columns of the right side, which `right` says is "given" or the "identity". Without
// one, it writes the pivots and the columns' scales, for a determinant.
{% from "linalg/macros.wgsl" import at, each with context %}

const TEAM = {{ team }}u;
const TEAMS = THREADS / TEAM;
const SIDES = {{ sides }}u;
// The padding spreads the rows over the banks of workgroup memory.
const PITCH = TEAM + {{ 16 // T.size }}u;

var<workgroup> tile: array<T, THREADS * PITCH>;
var<workgroup> shared_sides: array<array<T, SIDES>, 2u * TEAMS>;
var<workgroup> bids: array<atomic<u32>, THREADS>;
var<workgroup> peaks: array<atomic<u32>, TEAMS * SIDES>;
var<workgroup> shifts: array<i32, THREADS>;

// Thread t balances column t on its way to the tile.
fn load_tile(thread: u32, matrix: u32, present: bool) {
    let member = thread % TEAM;
    var column: array<T, TEAM>;
    var peak = 0u;
    {% call each("i", team) %}
    if present & (i < p.size) {
        column[i] = load_a({{ at("a", "matrix", "i", "member") }});
    }
    peak = max(peak, size_word_T(column[i]));
    {% endcall %}
    let shift = balancing_shift_T(peak);
    shifts[thread] = shift;
    {% call each("i", team) %}
    tile[(thread - member + i) * PITCH + member] = magnified_T(column[i], shift);
    {% endcall %}
}

fn side_shift(team: u32, j: u32) -> i32 {
    return {{ "balancing_shift_T(atomicLoad(&peaks[team * SIDES + j]))" if right == "given" else 0 }};
}

fn run(group: u32, thread: u32) {
    let team = thread / TEAM;
    let member = thread % TEAM;
    let leader = thread - member;
    let strips = (p.columns + SIDES - 1u) / SIDES;
    let matrix = (group * TEAMS + team) / strips;
    let left = (group * TEAMS + team) % strips * SIDES;
    let present = (matrix < p.count) & (member < p.size);

    var y: array<T, SIDES>;
    {% call each("j", sides) %}
    {% if right == "given" %}
    if present & (left + j < p.columns) {
        y[j] = load_b({{ at("b", "matrix", "member", "left + j") }});
    }
    {% else %}
    y[j] = T(select(0, 1, bool(member == left + j)));
    {% endif %}
    {% endcall %}
    load_tile(thread, matrix, present);
    atomicStore(&bids[thread], 0u);
    atomicStore(&peaks[team * SIDES + member % SIDES], 0u);
    workgroupBarrier();
    var x: array<T, TEAM>;
    {% call each("j", team) %}
    x[j] = tile[thread * PITCH + j];
    {% endcall %}
{% if right == "given" %}
    {% call each("j", sides) %}
    atomicMax(&peaks[team * SIDES + j], size_word_T(y[j]));
    {% endcall %}
    workgroupBarrier();
    {% call each("j", sides) %}
    y[j] = magnified_T(y[j], side_shift(team, j));
    {% endcall %}
{% endif %}

    var place = member;
    var failed = false;
    for (var k = 0u; k < p.size; k++) {
        let bid = select(0u, pivot_bid_T(x[0], place), present & (place >= k));
        atomicMax(&bids[leader + k], bid);
        workgroupBarrier();
        let winner = bidder_T(atomicLoad(&bids[leader + k]));
        let top = (leader + k) * PITCH;
        place = select(select(place, winner, place == k), k, place == winner);
        if place == k {
            {% call each("j", team) %}
            tile[top + j] = x[j];
            {% endcall %}
            {% call each("j", sides) %}
            shared_sides[2u * team][j] = y[j];
            {% endcall %}
{% if not right %}
            if present {
                store_pivots(matrix * p.size + k, T(select(-x[0], x[0], bool(winner == k))));
                store_scales(matrix * p.size + k, power_of_two_R(shifts[leader + k]));
            }
{% endif %}
        }
        workgroupBarrier();
        failed |= vanishes_T(tile[top]);
        if place > k {
            let factor = T(-over_pivot(x[0], pivot(tile[top])));
            {% call each("j", team - 1) %}
            x[j] = T(fma(factor, tile[top + j + 1u], x[j + 1u]));
            {% endcall %}
            {% call each("j", sides if right else 0) %}
            y[j] = T(fma(factor, shared_sides[2u * team][j], y[j]));
            {% endcall %}
        }
    }
{% if right %}

    let own_row = (leader + place % TEAM) * PITCH;
    let pivot = pivot_T(tile[own_row]);
    for (var step = 1u; step <= p.size; step++) {
        let k = p.size - step;
        let slot = 2u * team + step % 2u;
        if place == k {
            {% call each("j", sides) %}
            let solved = over_pivot_T(y[j], pivot);
            y[j] = solved;
            shared_sides[slot][j] = solved;
            {% endcall %}
        }
        workgroupBarrier();
        if place < k {
            let factor = T(-tile[own_row + k - place]);
            {% call each("j", sides) %}
            y[j] = T(fma(factor, shared_sides[slot][j], y[j]));
            {% endcall %}
        }
    }

    {% call each("j", sides) %}
    if present & (left + j < p.columns) {
        let scale = power_of_two_R(shifts[leader + place] - side_shift(team, j));
        store_x({{ at("x", "matrix", "place", "left + j") }}, scaled_T(y[j], scale));
    }
    {% endcall %}
    if present & (left + member == 0u) {
        store_failed(matrix, u32(failed));
    }
{% endif %}
}
