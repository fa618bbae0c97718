// Written by scripts/fixed_point.py. Words run from the lowest up. Tables are trees of
// selections, because a driver may copy an indexed array to each thread's stack.

// ln 2 * 2^84.
const FIXED_LN2 = vec3(0x9abc9e3bu, 0x7f7d1cf7u, 0x000b1721u);

// ln 2 / 16 * 2^84.
const FIXED_STEP = vec3(0x79abc9e4u, 0x17f7d1cfu, 0x0000b172u);

// 16 / ln 2 * 2^27, rounded down.
const FIXED_STEPS = 0xb8aa3b29u;

// 2^15 times FIXED_STEP.
const FIXED_BIAS = vec3(0xe4f20000u, 0xe8e7bcd5u, 0x58b90bfbu);

// pi / 2 * 2^127.
const FIXED_QUARTER = vec4(0x80dc1cd1u, 0xc4c6628bu, 0x2168c234u, 0xc90fdaa2u);

// 2 / pi * 2^64.
const FIXED_QUARTERS = Words(0x4e44152au, 0xa2f9836eu);

// 2^(j / 16) * 2^62, for j modulo 16.
fn fixed_exp_table(j: u32) -> vec2<u32> {
    let odd = (j & 1u) != 0u;
    let pair0 = select(vec2(0x00000000u, 0x40000000u), vec2(0xe6243d8au, 0x42d561b3u), odd);
    let pair1 = select(vec2(0xf545eb73u, 0x45cae0f1u), vec2(0xd588e19bu, 0x48e1e9b9u), odd);
    let pair2 = select(vec2(0xc6dc54b8u, 0x4c1bf828u), vec2(0x48d088d7u, 0x4f7a9930u), odd);
    let pair3 = select(vec2(0xd8a89c75u, 0x52ff6b54u), vec2(0x2150a563u, 0x56ac1f75u), odd);
    let pair4 = select(vec2(0xfcef3242u, 0x5a827999u), vec2(0xac061b5fu, 0x5e8451cfu), odd);
    let pair5 = select(vec2(0xaa836d6fu, 0x62b39508u), vec2(0x8fc24072u, 0x6712460au), odd);
    let pair6 = select(vec2(0x6b4eb57au, 0x6ba27e65u), vec2(0x154a7089u, 0x70666f76u), odd);
    let pair7 = select(vec2(0xee921c97u, 0x75606373u), vec2(0x92436616u, 0x7a92be8au), odd);
    let lower = select(select(pair0, pair1, (j & 2u) != 0u), select(pair2, pair3, (j & 2u) != 0u), (j & 4u) != 0u);
    let upper = select(select(pair4, pair5, (j & 2u) != 0u), select(pair6, pair7, (j & 2u) != 0u), (j & 4u) != 0u);
    return select(lower, upper, (j & 8u) != 0u);
}

// c * 2^11 in the top 12 bits and -log(c) * 2^84 below, for c near 1 / (1 + j / 16).
fn fixed_log_table(j: u32) -> vec3<u32> {
    let odd = (j & 1u) != 0u;
    let pair0 = select(vec3(0x00000000u, 0x00000000u, 0x80000000u), vec3(0xdd83606eu, 0x8e0035c3u, 0x7880f751u), odd);
    let pair1 = select(vec3(0xb42733b3u, 0x7ee30487u, 0x71c1e370u), vec3(0x26898ffcu, 0x1434b952u, 0x6bd2bf06u), odd);
    let pair2 = select(vec3(0x8b0d4637u, 0x00f3a89du, 0x666392ffu), vec3(0xd66fbd29u, 0x32eb3edcu, 0x61845ad7u), odd);
    let pair3 = select(vec3(0x0e89d3a5u, 0xfd07be65u, 0x5d1519a2u), vec3(0x54b3a6d0u, 0x03cebad9u, 0x5915cd96u), odd);
    let pair4 = select(vec3(0x52362e91u, 0x03303b6cu, 0x55567dc9u), vec3(0x188489c3u, 0xf8066d60u, 0x51f7231du), odd);
    let pair5 = select(vec3(0x825fac20u, 0xdfec1714u, 0x4ec7c5a3u), vec3(0x74056b5eu, 0x7e91eea0u, 0x4be85df9u), odd);
    let pair6 = select(vec3(0x747eb806u, 0xb73875c1u, 0x4928f52fu), vec3(0xbe85662fu, 0x9a278709u, 0x46a983abu), odd);
    let pair7 = select(vec3(0x87bae995u, 0xfc238eb0u, 0x444a0fc7u), vec3(0x22268f69u, 0x934de300u, 0x421a9536u), odd);
    let lower = select(select(pair0, pair1, (j & 2u) != 0u), select(pair2, pair3, (j & 2u) != 0u), (j & 4u) != 0u);
    let upper = select(select(pair4, pair5, (j & 2u) != 0u), select(pair6, pair7, (j & 2u) != 0u), (j & 4u) != 0u);
    return select(lower, upper, (j & 8u) != 0u);
}

// exp(r) = 1 + r (1 + u P(u)), for u = 16 r in [0, 1).
fn fixed_exp_series(u: Words) -> Words {
    let sum6 = 0x001aa59du;
    let sum5 = 0x0cffed97u + fixed_carry(sum6, u.high);
    let sum4 = fixed_add(Words(0xb05ba06au, 0x00000005u), Words(fixed_carry(sum5, u.high), 0u));
    let sum3 = fixed_add(Words(0x2221ebebu, 0x00000222u), fixed_mul(sum4, u));
    let sum2 = fixed_add(Words(0xaaaab3b5u, 0x0000aaaau), fixed_mul(sum3, u));
    let sum1 = fixed_add(Words(0xaaaaaa1au, 0x002aaaaau), fixed_mul(sum2, u));
    return fixed_add(Words(0x00000001u, 0x08000000u), fixed_mul(sum1, u));
}

// log(1 + z) = z - z^2 P(u), for u = 1 / 2 - 16 z in [0, 1).
fn fixed_log_series(u: Words) -> Words {
    let sum9 = 0x01752249u;
    let sum8 = 0x1317d94cu + fixed_carry(sum9, u.high);
    let sum7 = fixed_add(Words(0x6d9eacddu, 0x00000001u), Words(fixed_carry(sum8, u.high), 0u));
    let sum6 = fixed_add(Words(0x6b5cdde4u, 0x0000001au), fixed_mul(sum7, u));
    let sum5 = fixed_add(Words(0xd1d948b7u, 0x000001f1u), fixed_mul(sum6, u));
    let sum4 = fixed_add(Words(0x7293b5a5u, 0x00002564u), fixed_mul(sum5, u));
    let sum3 = fixed_add(Words(0x71e5d3e1u, 0x0002e348u), fixed_mul(sum4, u));
    let sum2 = fixed_add(Words(0xa59f8291u, 0x003b7074u), fixed_mul(sum3, u));
    let sum1 = fixed_add(Words(0x720e5204u, 0x0517a717u), fixed_mul(sum2, u));
    return fixed_add(Words(0xccffb304u, 0x7d64f187u), fixed_mul(sum1, u));
}

// sin(r) / r, or cos(r) if `second`, is 1 - u P(u), for u = r^2 in [0, 0.62].
fn fixed_sine_series(u: Words, second: bool) -> Words {
    let sum6 = select(0x00d589b3u, 0x0c7fa8feu, second);
    let sum5 = fixed_sub(fixed_select(Words(0xb090bbc1u, 0x00000000u), Words(0xf753b928u, 0x00000008u), second), Words(fixed_carry(sum6, u.high), 0u));
    let sum4 = fixed_sub(fixed_select(Words(0x9915024fu, 0x0000006bu), Words(0x93e36a0du, 0x0000049fu), second), fixed_mul(sum5, u));
    let sum3 = fixed_sub(fixed_select(Words(0xc74a8b63u, 0x00002e3bu), Words(0x019dd582u, 0x0001a01au), second), fixed_mul(sum4, u));
    let sum2 = fixed_sub(fixed_select(Words(0x0d00cc85u, 0x000d00d0u), Words(0x5b057462u, 0x005b05b0u), second), fixed_mul(sum3, u));
    let sum1 = fixed_sub(fixed_select(Words(0x222221ffu, 0x02222222u), Words(0xaaaaa858u, 0x0aaaaaaau), second), fixed_mul(sum2, u));
    return fixed_sub(fixed_select(Words(0xaaaaaaaau, 0x2aaaaaaau), Words(0xfffffffcu, 0x7fffffffu), second), fixed_mul(sum1, u));
}
