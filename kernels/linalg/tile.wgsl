// A block of a matrix in the registers of a team of threads, and one reflection of it.
//
// The team is a grid of DOWN x ACROSS threads, to which rows and columns are dealt in turn, so a
// thread holds ROWS x COLUMNS elements. A reflection takes the products of a shared vector with all
// columns, sums them down the grid, and subtracts a weighted copy of the vector from each column.
{% from "linalg/macros.wgsl" import each with context %}

const DOWN = {{ tile.down }}u;
const ACROSS = {{ tile.across }}u;
const ROWS = {{ tile.rows }}u;
const COLUMNS = {{ tile.columns }}u;
const HEIGHT = DOWN * ROWS;
const WIDTH = ACROSS * COLUMNS;
const TEAM = DOWN * ACROSS;
const TEAMS = THREADS / TEAM;
// The padding spreads neighbouring threads over the banks of workgroup memory.
const VECTOR_PITCH = ROWS + {{ 16 // T.size }}u;
const PRODUCT_PITCH = THREADS + ACROSS;

var<workgroup> vectors: array<T, TEAMS * DOWN * VECTOR_PITCH>;
var<workgroup> products: array<T, COLUMNS * PRODUCT_PITCH>;
var<workgroup> weights: array<T, TEAMS * WIDTH>;

var<private> cells: array<array<T, ROWS>, COLUMNS>;
var<private> vector: array<T, ROWS>;

fn row_of(thread: u32, i: u32) -> u32 { return i * DOWN + thread % TEAM / ACROSS; }
fn column_of(thread: u32, j: u32) -> u32 { return j * ACROSS + thread % ACROSS; }

// Where in `vectors` a row of the team's vector is.
fn vector_slot(thread: u32, row: u32) -> u32 {
    return (thread / TEAM * DOWN + row % DOWN) * VECTOR_PITCH + row / DOWN;
}

// Whether any thread's j-th column is among those from `first` up to `end`.
fn is_live(j: u32, first: u32, end: u32) -> bool {
    return (j + 1u) * ACROSS > first && j * ACROSS < end;
}

fn multiply_columns(thread: u32, first: u32, end: u32) {
    {% call each("i", tile.rows) %}
    vector[i] = vectors[thread / ACROSS * VECTOR_PITCH + i];
    {% endcall %}
    {% call each("j", tile.columns) %}
    if is_live(j, first, end) {
        var sums = array(T(0), T(0));
        {% call each("i", tile.rows) %}
        sums[i % 2u] = T(fma(conj(vector[i]), cells[j][i], sums[i % 2u]));
        {% endcall %}
        products[j * PRODUCT_PITCH + thread] = T(sums[0] + sums[1]);
    }
    {% endcall %}
}

fn column_product(thread: u32, column: u32) -> T {
    let start = column / ACROSS * PRODUCT_PITCH + thread / TEAM * TEAM + column % ACROSS;
    var sums = array(T(0), T(0));
    {% call each("down", tile.down) %}
    sums[down % 2u] = T(sums[down % 2u] + products[start + down * ACROSS]);
    {% endcall %}
    return T(sums[0] + sums[1]);
}

fn subtract_from_columns(thread: u32, first: u32, end: u32) {
    {% call each("j", tile.columns) %}
    if is_live(j, first, end) {
        let weight = T(-weights[thread / TEAM * WIDTH + column_of(thread, j)]);
        {% call each("i", tile.rows) %}
        cells[j][i] = T(fma(vector[i], weight, cells[j][i]));
        {% endcall %}
    }
    {% endcall %}
}
