// out = alpha * a @ b + beta * out, with one workgroup for each tile of the result.
//
// The group walks the inner axis a slab at a time. While it multiplies one slab of a and b out of
// workgroup memory, the next is on its way into registers. Each thread sums a small block of the
// tile in registers, so that a value read from workgroup memory feeds many multiply-adds.
//
// The two operands are treated alike, each as a "side" with one free axis. A slab is kept as cells
// of 16 bytes along that axis, whatever the order in memory. A cell's elements are neighbours only
// as far as vector loads need it; otherwise they are spread out, so that scalar accesses coalesce.
//
// Loads are not guarded: what lies past an edge of the free axes reaches only sums that are never
// stored, and the last slab is multiplied only as far as the inner axis goes.
//
// A small tile is shared by several teams, which each take a part of a deep slab. At the end all
// threads share in adding up the teams' sums, and in storing them.
// A symmetric result is computed on and below the diagonal, and mirrored.
{% include "matmul/common.wgsl" %}

{% set sides = [a] if tile.triangular else [a, b] %}
{% set steps = tile.depth // tile.teams %}

alias Cell = {{ "vec%d<T>" % width if width > 1 else "array<T, %d>" % width }};

const DEPTH = {{ tile.depth }}u;
const STEPS = {{ steps }}u;
const TEAM = {{ tile.team }}u;

var<private> sums: array<array<T, {{ b.owned }}>, {{ a.owned }}>;

// Where a thread works: its team, and its place along each side.
struct Seat { team: u32, a: u32, b: u32 }

// Four neighbouring threads form a square. Pairs of them then read the same cells, which halves
// the cost of reading workgroup memory.
fn seat_of(thread: u32) -> Seat {
    let square = thread % TEAM / 4u;
{% if tile.triangular %}
    let down = 0u{% for row in range(1, a.seats // 2) %} + u32(square >= {{ row * (row + 1) // 2 }}u){% endfor %};
    let across = square - down * (down + 1u) / 2u;
{% else %}
    {% set strip = b.seats // 2 if b.seats % 8 else 4 %}
    let down = square / {{ strip }}u % {{ a.seats // 2 }}u;
    let across = square % {{ strip }}u + square / {{ strip * a.seats // 2 }}u * {{ strip }}u;
{% endif %}
    let team = {{ "thread / TEAM" if tile.teams > 1 else "0u" }};
    return Seat(team, 2u * down + thread / 2u % 2u, 2u * across + thread % 2u);
}

{% for side in sides %}
{% set x = side.name %}
{% set layers = side.lanes if side.along_depth else 1 %}
{% set scattered = layers > 1 %}
{# Scattered writes spread over all banks only if a deep slab is fetched in sections. #}
{% set section = [tile.depth, 16] | min if scattered else tile.depth %}
{% set sections = tile.depth // section %}
{% set lines = side.cells * (width if scattered else 1) %}
{% set fast = section // layers if side.along_depth else side.cells %}
{% set slow = lines * sections if side.along_depth else tile.depth %}
{% set per_pass = THREADS // fast %}
{% set passes = range((slow + per_pass - 1) // per_pass) %}
{% set loads = 1 if scattered else width // side.lanes %}

// Constant indices get dimensions of their own, which keeps bounds checks out of the inner loop.
struct Layers_{{ x }} {
    cells: array<array<array<Cell, {{ side.seats }}>, {{ side.owned // width }}>, {{ layers }}>,
    {% if side.along_depth %}
    padding: array<Cell, {{ [8 // fast, 1] | max }}>,
    {% endif %}
}

var<workgroup> slab_{{ x }}: array<array<Layers_{{ x }}, {{ steps // layers }}>, {{ tile.teams }}>;
var<private> staged_{{ x }}: array<array<array<Raw_{{ x }}, {{ side.lanes }}>, {{ loads }}>, {{ passes | length }}>;

// Runs statements for each of a thread's shares of a slab.
{% macro each_share() %}
    {% for pass in passes %}
    {% set sharers = [per_pass, slow - pass * per_pass] | min * fast %}
    {{ "if thread < %du " % sharers if sharers < THREADS else "" }}{
{{ caller(pass) }}    }
    {% endfor %}
{% endmacro %}

// The position of a thread's first share, from the corner of a slab.
fn share_{{ x }}(thread: u32) -> Position_{{ x }} {
    let fast = thread % {{ fast }}u;
    let slow = thread / {{ fast }}u;
    {% if sections > 1 %}
    return step_{{ x }}(0u, fast * {{ layers }}u);
    {% elif side.along_depth %}
    return step_{{ x }}(slow * {{ 1 if scattered else side.run }}u, fast * {{ layers }}u);
    {% else %}
    return step_{{ x }}(fast * {{ side.run }}u, slow);
    {% endif %}
}

fn fetch_{{ x }}(at: Position_{{ x }}, thread: u32) {
    {% call(pass) each_share() %}
        {% for load in range(loads) %}
        {% if sections > 1 %}
        let slow = thread / {{ fast }}u + {{ pass * per_pass }}u;
        {% set free, inner = "slow %% %d" % lines, "slow / %du * %d" % (lines, section) %}
        {% elif scattered %}
        {% set free, inner = pass * per_pass, 0 %}
        {% elif side.along_depth %}
        {% set free, inner = side.place(pass * per_pass, load), 0 %}
        {% else %}
        {% set free, inner = side.place(0, load * side.lanes), pass * per_pass %}
        {% endif %}
        staged_{{ x }}[{{ pass }}][{{ load }}] = read_{{ x }}(at + step_{{ x }}({{ free }}u, {{ inner }}u));
        {% endfor %}
    {% endcall %}
}

fn stash_{{ x }}(thread: u32) {
    {% call(pass) each_share() %}
        {% if sections > 1 %}
        let slow = thread / {{ fast }}u + {{ pass * per_pass }}u;
        let k = slow / {{ lines }}u * {{ fast }}u + thread % {{ fast }}u;
        let cell = slow % {{ lines }}u;
        {% else %}
        let {{ "k" if side.along_depth else "cell" }} = thread % {{ fast }}u;
        let {{ "cell" if side.along_depth else "k" }} = thread / {{ fast }}u + {{ pass * per_pass }}u;
        {% endif %}
        {% if tile.teams > 1 %}
        let layers = &slab_{{ x }}[k / {{ steps // layers }}u][k % {{ steps // layers }}u];
        {% else %}
        let layers = &slab_{{ x }}[0][k];
        {% endif %}
        {% for layer in range(layers) if scattered %}
        (*layers).cells[{{ layer }}][cell / {{ side.seats * width }}u][cell / {{ width }}u % {{ side.seats }}u][cell % {{ width }}u] =
            factor_{{ x }}(staged_{{ x }}[{{ pass }}][0][{{ layer }}]);
        {% endfor %}
        {% if not scattered %}
        (*layers).cells[0][cell / {{ side.seats }}u][cell % {{ side.seats }}u] = Cell(
            {% for i in range(width) %}
            {% set load, lane = (i, 0) if side.along_depth else (i // side.lanes, i % side.lanes) %}
            factor_{{ x }}(staged_{{ x }}[{{ pass }}][{{ load }}][{{ lane }}]){{ "" if loop.last else "," }}
            {% endfor %}
        );
        {% endif %}
    {% endcall %}
}

// Where along the tile's free axis an element of a cell lies.
fn line_{{ x }}(cell: u32, component: u32) -> u32 {
    return (component / {{ side.run }}u * {{ side.cells }}u + cell) * {{ side.run }}u + component % {{ side.run }}u;
}

// A thread's cells for one step along the inner axis.
fn cells_{{ x }}(team: u32, step: u32, seat: u32) -> array<Cell, {{ side.owned // width }}> {
    let layer = &slab_{{ x }}[team][step / {{ layers }}u].cells[step % {{ layers }}u];
    return array({% for i in range(side.owned // width) %}(*layer)[{{ i }}][seat], {% endfor %});
}
{% endfor %}

struct Factors { a: array<Cell, {{ a.owned // width }}>, b: array<Cell, {{ b.owned // width }}> }

fn factors(seat: Seat, step: u32) -> Factors {
    return Factors(
        cells_a(seat.team, step, seat.a),
        cells_{{ sides[-1].name }}(seat.team, step, seat.b),
    );
}

// The order zigzags, so that each multiply-add shares a register with the one before.
fn multiply(f: Factors) {
{% for j in range(b.owned) %}
    {% for i in (range(a.owned) | reverse if j % 2 else range(a.owned)) %}
    sums[{{ i }}][{{ j }}] = fma_T(f.a[{{ i // width }}][{{ i % width }}], f.b[{{ j // width }}][{{ j % width }}], sums[{{ i }}][{{ j }}]);
    {% endfor %}
{% endfor %}
}

fn multiply_slab(seat: Seat) {
{% if tile.unrolled %}
    {% for step in range(steps) %}
    multiply(factors(seat, {{ step }}u));
    {% endfor %}
{% else %}
    for (var step = 0u; step < STEPS + p.zero; step++) {
        multiply(factors(seat, step));
    }
{% endif %}
}

fn sum_slabs(corner_a: Position_a, corner_b: Position_b, depth: u32, seat: Seat, thread: u32) {
{% set names = sides | map(attribute="name") | list %}
{% for x in names %}
    var at_{{ x }} = corner_{{ x }} + share_{{ x }}(thread);
    fetch_{{ x }}(at_{{ x }}, thread);
{% endfor %}
    var left = depth;
    for (; left >= DEPTH; left -= DEPTH) {
{% for x in names %}
        stash_{{ x }}(thread);
{% endfor %}
        // After the barrier, a compiler would put these loads off until they are needed.
        if left > DEPTH {
{% for x in names %}
            at_{{ x }} += step_{{ x }}(0u, DEPTH);
            fetch_{{ x }}(at_{{ x }}, thread);
{% endfor %}
        }
        workgroupBarrier();
        multiply_slab(seat);
        workgroupBarrier();
    }
    if left > 0u {
{% for x in names %}
        stash_{{ x }}(thread);
{% endfor %}
        workgroupBarrier();
        let steps = min(left - min(left, seat.team * STEPS), STEPS);
        for (var step = 0u; step < steps; step++) {
            multiply(factors(seat, step));
        }
    }
}

// Whether a thread's block has a mirror image that no other thread computes.
fn is_mirrored(seat: Seat, corner: vec2<u32>) -> bool {
    return {{ "(seat.a >> 1u) != (seat.b >> 1u)" if tile.triangular else "corner.x != corner.y" }};
}

{% if tile.teams > 1 %}
{% set row_cells = b.owned // width %}
{% set handed_rows = tile.handed_rows %}
{% set rounds = a.owned // handed_rows %}
{% set per_round = handed_rows * b.owned * tile.team %}
{% set turns = (per_round + THREADS - 1) // THREADS %}
{% set layers = a.lanes if a.along_depth else 1 %}

var<private> totals: array<T, {{ rounds * turns }}>;

// Each team hands its sums over in its own part of a slab, since more workgroup memory would leave
// room for fewer groups on a core.
{% macro handed(team) -%}
slab_a[{{ team }}][at.x].cells[at.y][at.z][at.w]
{%- endmacro %}

fn shelf_of(cell: u32, member: u32) -> vec4<u32> {
    let index = cell * TEAM + member;
    let step = index / {{ a.cells }}u;
    return vec4(step / {{ layers }}u, step % {{ layers }}u, index % {{ a.cells }}u / {{ a.seats }}u, index % {{ a.seats }}u);
}

fn hand_over(thread: u32, cell: u32, values: Cell) {
    let at = shelf_of(cell, thread % TEAM);
    {{ handed("thread / TEAM") }} = values;
}

// One element of what the teams hand over in a round: its cell, whose it is, and its component.
struct Slot { cell: u32, member: u32, component: u32 }

fn slot_of(index: u32) -> Slot {
    return Slot(index / ({{ width }}u * TEAM), index / {{ width }}u % TEAM, index % {{ width }}u);
}

fn total_of(slot: Slot) -> T {
    let at = shelf_of(slot.cell, slot.member);
    var total = {{ handed(0) }}[slot.component];
    {% for team in range(1, tile.teams) %}
    total = add_T(total, {{ handed(team) }}[slot.component]);
    {% endfor %}
    return total;
}

// The blocks pass through workgroup memory a few rows at a time, since they would not all fit.
fn join_teams(thread: u32) {
    {% for round in range(rounds) %}
    workgroupBarrier();
    {% for cell in range(handed_rows * row_cells) %}
    {% set i, first = round * handed_rows + cell // row_cells, cell % row_cells * width %}
    hand_over(thread, {{ cell }}u, Cell({% for j in range(first, first + width) %}sums[{{ i }}][{{ j }}], {% endfor %}));
    {% endfor %}
    workgroupBarrier();
    {% for turn in range(turns) %}
    if thread + {{ turn }}u * THREADS < {{ per_round }}u {
        totals[{{ round * turns + turn }}] = total_of(slot_of(thread + {{ turn }}u * THREADS));
    }
    {% endfor %}
    {% endfor %}
}

// Where in the result one of a thread's totals lies.
struct Place { i: u32, j: u32, wanted: bool, mirrored: bool }

fn place_of(corner: vec2<u32>, thread: u32, total: u32) -> Place {
    let index = thread + total % {{ turns }}u * THREADS;
    let slot = slot_of(index);
    let seat = seat_of(slot.member);
    let row = total / {{ turns }}u * {{ handed_rows }}u + slot.cell / {{ row_cells }}u;
    let cell_a = row / {{ width }}u * {{ a.seats }}u;
    let cell_b = slot.cell % {{ row_cells }}u * {{ b.seats }}u;
    let i = corner.x + line_a(cell_a + seat.a, row % {{ width }}u);
    let j = corner.y + line_{{ sides[-1].name }}(cell_b + seat.b, slot.component);
    return Place(i, j, index < {{ per_round }}u && i < p.rows && j < p.columns, is_mirrored(seat, corner));
}

fn store_total(origin: u32, place: Place, total: T) {
    if place.wanted {
        store_out(origin + place.i * p.out_row + place.j * p.out_column, finished(total));
    {% if symmetric %}
        if place.mirrored {
            store_out(origin + place.j * p.out_row + place.i * p.out_column, finished(total));
        }
    {% endif %}
    }
}

fn store_totals(origin: u32, corner: vec2<u32>, thread: u32) {
    {% set count = rounds * turns %}
    {% if parts %}
    // The totals take turns at being the first, so that there is one copy of the epilogue.
    for (var total = p.zero; total < {{ count }}u; total++) {
        store_total(origin, place_of(corner, thread, total), totals[0]);
        {% for total in range(1, count) %}
        totals[{{ total - 1 }}] = totals[{{ total }}];
        {% endfor %}
    }
    {% else %}
    // All loads come first, since a compiler cannot move one past a store.
    {% for total in range(count) %}
    {% set place = "place%d" % total %}
    let {{ place }} = place_of(corner, thread, {{ total }}u);
    {% if accumulate %}
    totals[{{ total }}] = updated(totals[{{ total }}], load_out(origin + {{ place }}.i * p.out_row + {{ place }}.j * p.out_column));
    {% endif %}
    {% endfor %}
    {% for total in range(count) %}
    store_total(origin, place{{ total }}, totals[{{ total }}]);
    {% endfor %}
    {% endif %}
}
{% else %}
// Runs statements for each vector of a thread's block, which lies at (i, j) in the result.
{% macro each_vector(rows=a.owned) %}
    {% for i in range(rows) %}
    {% for j in range(0, b.owned, out_lanes) %}
    {
        let i = row + {{ a.place(i // width * a.seats, i % width) }}u;
        let j = column + {{ b.place(j // width * b.seats, j % width) }}u;
        let at = origin + i * p.out_row + j * p.out_column;
        let block = &sums[{{ i }}];
{{ caller(range(j, j + out_lanes)) }}    }
    {% endfor %}
    {% endfor %}
{% endmacro %}

fn store_rows(origin: u32, row: u32, column: u32, mirrored: bool) {
{% if accumulate %}
    // All loads come first, since a compiler cannot move one past a store.
    {% call(lanes) each_vector() %}
        let old = read_out(at);
        {% for j in lanes %}
        (*block)[{{ j }}] = updated((*block)[{{ j }}], old[{{ loop.index0 }}]);
        {% endfor %}
    {% endcall %}
{% endif %}
{% call(lanes) each_vector(1 if parts else a.owned) %}
        if i < p.rows && j < p.columns {
            let values = array({% for j in lanes %}finished((*block)[{{ j }}]), {% endfor %});
            write_out(at, values);
    {% if symmetric %}
            if mirrored {
                write_out(origin + j * p.out_row + i * p.out_column, values);
            }
    {% endif %}
        }
{% endcall %}
}

// A copy of an epilogue for every sum would take seconds to compile. So the rows take turns at
// being the first, which leaves their indices constant and the sums in registers.
fn store_block(origin: u32, row: u32, column: u32, mirrored: bool) {
{% if parts %}
    for (var i = p.zero; i < {{ a.owned }}u; i++) {
        store_rows(origin, row + line_a(i / {{ width }}u * {{ a.seats }}u, i % {{ width }}u), column, mirrored);
    {% for i in range(1, a.owned) %}
        sums[{{ i - 1 }}] = sums[{{ i }}];
    {% endfor %}
    }
{% else %}
    store_rows(origin, row, column, mirrored);
{% endif %}
}
{% endif %}

fn run(group: u32, thread: u32) {
    let column = group % p.across * {{ tile.columns }}u;
    let row = group / p.across % p.down * {{ tile.rows }}u;
    let part = part_of(group / (p.across * p.down));
{% if lower or symmetric %}
    if column >= row + {{ tile.rows }}u {
        return;
    }
{% endif %}
    let seat = seat_of(thread);
    sum_slabs(part.a + step_a(row, 0u), part.b + step_b(column, 0u), part.depth, seat, thread % THREADS);
{% if tile.teams > 1 %}
    join_teams(thread % THREADS);
    store_totals(part.out, vec2(row, column), thread % THREADS);
{% else %}
    let mirrored = is_mirrored(seat, vec2(row, column));
    store_block(part.out, row + seat.a * {{ a.run }}u, column + seat.b * {{ b.run }}u, mirrored);
{% endif %}
}
