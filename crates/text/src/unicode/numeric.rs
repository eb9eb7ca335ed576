//! The Numeric_Value and Numeric_Type properties of Unicode 16.0, as arithmetic runs. No maintained crate has them.

pub(super) struct Run {
    first: u32,
    len: u8,
    pub is_digit: bool,
    denominator: u16,
    numerator: i64,
    step: i32,
}

impl Run {
    pub fn value_of(&self, code: u32) -> f64 {
        (self.numerator + i64::from(self.step) * i64::from(code - self.first)) as f64 / f64::from(self.denominator)
    }
}

pub(super) fn run_of(code: u32) -> Option<&'static Run> {
    RUNS[..RUNS.partition_point(|run| run.first <= code)].last().filter(|run| code - run.first < run.len.into())
}

const fn whole(first: u32, len: u8, numerator: i64, step: i32) -> Run {
    Run { first, len, is_digit: false, denominator: 1, numerator, step }
}

const fn digits(first: u32, len: u8, value: i64, step: i32) -> Run {
    Run { is_digit: true, ..whole(first, len, value, step) }
}

const fn ratio(first: u32, numerator: i64, denominator: u16) -> Run {
    Run { denominator, ..whole(first, 1, numerator, 0) }
}

#[rustfmt::skip]
static RUNS: &[Run] = &[
    digits(0x30, 10, 0, 1), digits(0xb2, 2, 2, 1), digits(0xb9, 1, 1, 0), ratio(0xbc, 1, 4), ratio(0xbd, 1, 2),
    ratio(0xbe, 3, 4), digits(0x660, 10, 0, 1), digits(0x6f0, 10, 0, 1), digits(0x7c0, 10, 0, 1),
    digits(0x966, 10, 0, 1), digits(0x9e6, 10, 0, 1), ratio(0x9f4, 1, 16), ratio(0x9f5, 1, 8), ratio(0x9f6, 3, 16),
    ratio(0x9f7, 1, 4), ratio(0x9f8, 3, 4), ratio(0x9f9, 16, 1), digits(0xa66, 10, 0, 1), digits(0xae6, 10, 0, 1),
    digits(0xb66, 10, 0, 1), ratio(0xb72, 1, 4), ratio(0xb73, 1, 2), ratio(0xb74, 3, 4), ratio(0xb75, 1, 16),
    ratio(0xb76, 1, 8), ratio(0xb77, 3, 16), digits(0xbe6, 10, 0, 1), whole(0xbf0, 2, 10, 90), ratio(0xbf2, 1000, 1),
    digits(0xc66, 10, 0, 1), whole(0xc78, 4, 0, 1), whole(0xc7c, 3, 1, 1), digits(0xce6, 10, 0, 1),
    ratio(0xd58, 1, 160), ratio(0xd59, 1, 40), ratio(0xd5a, 3, 80), ratio(0xd5b, 1, 20), ratio(0xd5c, 1, 10),
    ratio(0xd5d, 3, 20), ratio(0xd5e, 1, 5), digits(0xd66, 10, 0, 1), whole(0xd70, 2, 10, 90), ratio(0xd72, 1000, 1),
    ratio(0xd73, 1, 4), ratio(0xd74, 1, 2), ratio(0xd75, 3, 4), ratio(0xd76, 1, 16), ratio(0xd77, 1, 8),
    ratio(0xd78, 3, 16), digits(0xde6, 10, 0, 1), digits(0xe50, 10, 0, 1), digits(0xed0, 10, 0, 1),
    digits(0xf20, 10, 0, 1), ratio(0xf2a, 1, 2), ratio(0xf2b, 3, 2), ratio(0xf2c, 5, 2), ratio(0xf2d, 7, 2),
    ratio(0xf2e, 9, 2), ratio(0xf2f, 11, 2), ratio(0xf30, 13, 2), ratio(0xf31, 15, 2), ratio(0xf32, 17, 2),
    ratio(0xf33, -1, 2), digits(0x1040, 10, 0, 1), digits(0x1090, 10, 0, 1), digits(0x1369, 9, 1, 1),
    whole(0x1372, 10, 10, 10), ratio(0x137c, 10000, 1), whole(0x16ee, 3, 17, 1), digits(0x17e0, 10, 0, 1),
    whole(0x17f0, 10, 0, 1), digits(0x1810, 10, 0, 1), digits(0x1946, 10, 0, 1), digits(0x19d0, 10, 0, 1),
    digits(0x19da, 1, 1, 0), digits(0x1a80, 10, 0, 1), digits(0x1a90, 10, 0, 1), digits(0x1b50, 10, 0, 1),
    digits(0x1bb0, 10, 0, 1), digits(0x1c40, 10, 0, 1), digits(0x1c50, 10, 0, 1), digits(0x2070, 1, 0, 0),
    digits(0x2074, 6, 4, 1), digits(0x2080, 10, 0, 1), ratio(0x2150, 1, 7), ratio(0x2151, 1, 9), ratio(0x2152, 1, 10),
    ratio(0x2153, 1, 3), ratio(0x2154, 2, 3), ratio(0x2155, 1, 5), ratio(0x2156, 2, 5), ratio(0x2157, 3, 5),
    ratio(0x2158, 4, 5), ratio(0x2159, 1, 6), ratio(0x215a, 5, 6), ratio(0x215b, 1, 8), ratio(0x215c, 3, 8),
    ratio(0x215d, 5, 8), ratio(0x215e, 7, 8), whole(0x215f, 2, 1, 0), whole(0x2161, 11, 2, 1), whole(0x216c, 2, 50, 50),
    whole(0x216e, 2, 500, 500), whole(0x2170, 12, 1, 1), whole(0x217c, 2, 50, 50), whole(0x217e, 2, 500, 500),
    whole(0x2180, 2, 1000, 4000), ratio(0x2182, 10000, 1), whole(0x2185, 2, 6, 44), whole(0x2187, 2, 50000, 50000),
    ratio(0x2189, 0, 1), digits(0x2460, 9, 1, 1), whole(0x2469, 11, 10, 1), digits(0x2474, 9, 1, 1),
    whole(0x247d, 11, 10, 1), digits(0x2488, 9, 1, 1), whole(0x2491, 11, 10, 1), digits(0x24ea, 1, 0, 0),
    whole(0x24eb, 10, 11, 1), digits(0x24f5, 9, 1, 1), ratio(0x24fe, 10, 1), digits(0x24ff, 1, 0, 0),
    digits(0x2776, 9, 1, 1), ratio(0x277f, 10, 1), digits(0x2780, 9, 1, 1), ratio(0x2789, 10, 1),
    digits(0x278a, 9, 1, 1), ratio(0x2793, 10, 1), ratio(0x2cfd, 1, 2), ratio(0x3007, 0, 1), whole(0x3021, 9, 1, 1),
    whole(0x3038, 3, 10, 10), whole(0x3192, 4, 1, 1), whole(0x3220, 10, 1, 1), whole(0x3248, 8, 10, 10),
    whole(0x3251, 15, 21, 1), whole(0x3280, 10, 1, 1), whole(0x32b1, 15, 36, 1), ratio(0x3405, 5, 1),
    ratio(0x3483, 2, 1), ratio(0x382a, 5, 1), ratio(0x3b4d, 7, 1), ratio(0x4e00, 1, 1), ratio(0x4e03, 7, 1),
    ratio(0x4e07, 10000, 1), ratio(0x4e09, 3, 1), ratio(0x4e24, 2, 1), ratio(0x4e5d, 9, 1), ratio(0x4e8c, 2, 1),
    ratio(0x4e94, 5, 1), ratio(0x4e96, 4, 1), ratio(0x4eac, 10000000000000000, 1),
    whole(0x4ebf, 2, 100000000, -99999990), ratio(0x4edf, 1000, 1), ratio(0x4ee8, 3, 1), ratio(0x4f0d, 5, 1),
    ratio(0x4f70, 100, 1), ratio(0x4fe9, 2, 1), ratio(0x5006, 2, 1), ratio(0x5104, 100000000, 1),
    ratio(0x5146, 1000000, 1), ratio(0x5169, 2, 1), ratio(0x516b, 8, 1), ratio(0x516d, 6, 1), ratio(0x5341, 10, 1),
    whole(0x5343, 2, 1000, -980), ratio(0x5345, 30, 1), ratio(0x534c, 40, 1), whole(0x53c1, 4, 3, 0),
    ratio(0x56db, 4, 1), ratio(0x58f1, 1, 1), ratio(0x58f9, 1, 1), ratio(0x5e7a, 1, 1), whole(0x5efe, 2, 9, 11),
    whole(0x5f0c, 3, 1, 1), ratio(0x5f10, 2, 1), ratio(0x62d0, 7, 1), ratio(0x62fe, 10, 1), ratio(0x634c, 8, 1),
    ratio(0x67d2, 7, 1), ratio(0x6d1e, 0, 1), ratio(0x6f06, 7, 1), ratio(0x7396, 9, 1), ratio(0x767e, 100, 1),
    ratio(0x7695, 200, 1), ratio(0x79ed, 1000000000, 1), ratio(0x8086, 4, 1), ratio(0x842c, 10000, 1),
    ratio(0x8cae, 2, 1), ratio(0x8cb3, 2, 1), ratio(0x8d30, 2, 1), ratio(0x920e, 9, 1), ratio(0x94a9, 9, 1),
    ratio(0x9621, 1000, 1), ratio(0x9646, 6, 1), ratio(0x964c, 100, 1), ratio(0x9678, 6, 1), ratio(0x96f6, 0, 1),
    digits(0xa620, 10, 0, 1), whole(0xa6e6, 9, 1, 1), ratio(0xa6ef, 0, 1), ratio(0xa830, 1, 4), ratio(0xa831, 1, 2),
    ratio(0xa832, 3, 4), ratio(0xa833, 1, 16), ratio(0xa834, 1, 8), ratio(0xa835, 3, 16), digits(0xa8d0, 10, 0, 1),
    digits(0xa900, 10, 0, 1), digits(0xa9d0, 10, 0, 1), digits(0xa9f0, 10, 0, 1), digits(0xaa50, 10, 0, 1),
    digits(0xabf0, 10, 0, 1), ratio(0xf96b, 3, 1), ratio(0xf973, 10, 1), ratio(0xf978, 2, 1), ratio(0xf9b2, 0, 1),
    ratio(0xf9d1, 6, 1), ratio(0xf9d3, 6, 1), ratio(0xf9fd, 10, 1), digits(0xff10, 10, 0, 1), whole(0x10107, 10, 1, 1),
    whole(0x10111, 9, 20, 10), whole(0x1011a, 9, 200, 100), whole(0x10123, 9, 2000, 1000),
    whole(0x1012c, 8, 20000, 10000), ratio(0x10140, 1, 4), ratio(0x10141, 1, 2), whole(0x10142, 2, 1, 4),
    whole(0x10144, 2, 50, 450), whole(0x10146, 2, 5000, 45000), whole(0x10148, 2, 5, 5), whole(0x1014a, 2, 50, 50),
    whole(0x1014c, 2, 500, 500), whole(0x1014e, 2, 5000, -4995), whole(0x10150, 2, 10, 40), whole(0x10152, 2, 100, 400),
    whole(0x10154, 2, 1000, 9000), whole(0x10156, 2, 50000, -49990), whole(0x10158, 3, 1, 0), whole(0x1015b, 4, 2, 0),
    whole(0x1015f, 2, 5, 5), whole(0x10161, 4, 10, 0), whole(0x10165, 2, 30, 20), whole(0x10167, 3, 50, 0),
    whole(0x1016a, 3, 100, 200), whole(0x1016d, 4, 500, 0), whole(0x10171, 2, 1000, 4000), whole(0x10173, 2, 5, 45),
    ratio(0x10175, 1, 2), ratio(0x10176, 1, 2), ratio(0x10177, 2, 3), ratio(0x10178, 3, 4), ratio(0x1018a, 0, 1),
    ratio(0x1018b, 1, 4), whole(0x102e1, 10, 1, 1), whole(0x102eb, 9, 20, 10), whole(0x102f4, 8, 200, 100),
    whole(0x10320, 2, 1, 4), whole(0x10322, 2, 10, 40), ratio(0x10341, 90, 1), ratio(0x1034a, 900, 1),
    whole(0x103d1, 2, 1, 1), whole(0x103d3, 2, 10, 10), ratio(0x103d5, 100, 1), digits(0x104a0, 10, 0, 1),
    whole(0x10858, 3, 1, 1), whole(0x1085b, 2, 10, 10), whole(0x1085d, 2, 100, 900), ratio(0x1085f, 10000, 1),
    whole(0x10879, 5, 1, 1), whole(0x1087e, 2, 10, 10), whole(0x108a7, 4, 1, 1), whole(0x108ab, 2, 4, 1),
    whole(0x108ad, 2, 10, 10), ratio(0x108af, 100, 1), whole(0x108fb, 2, 1, 4), whole(0x108fd, 2, 10, 10),
    ratio(0x108ff, 100, 1), whole(0x10916, 2, 1, 9), whole(0x10918, 2, 20, 80), whole(0x1091a, 2, 2, 1),
    ratio(0x109bc, 11, 12), ratio(0x109bd, 1, 2), whole(0x109c0, 10, 1, 1), whole(0x109ca, 6, 20, 10),
    whole(0x109d2, 10, 100, 100), whole(0x109dc, 9, 2000, 1000), whole(0x109e5, 9, 20000, 10000),
    whole(0x109ee, 8, 200000, 100000), ratio(0x109f6, 1, 12), ratio(0x109f7, 1, 6), ratio(0x109f8, 1, 4),
    ratio(0x109f9, 1, 3), ratio(0x109fa, 5, 12), ratio(0x109fb, 1, 2), ratio(0x109fc, 7, 12), ratio(0x109fd, 2, 3),
    ratio(0x109fe, 3, 4), ratio(0x109ff, 5, 6), digits(0x10a40, 4, 1, 1), whole(0x10a44, 2, 10, 10),
    whole(0x10a46, 2, 100, 900), ratio(0x10a48, 1, 2), whole(0x10a7d, 2, 1, 49), whole(0x10a9d, 2, 1, 9),
    ratio(0x10a9f, 20, 1), whole(0x10aeb, 2, 1, 4), whole(0x10aed, 2, 10, 10), ratio(0x10aef, 100, 1),
    whole(0x10b58, 4, 1, 1), whole(0x10b5c, 2, 10, 10), whole(0x10b5e, 2, 100, 900), whole(0x10b78, 4, 1, 1),
    whole(0x10b7c, 2, 10, 10), whole(0x10b7e, 2, 100, 900), whole(0x10ba9, 4, 1, 1), whole(0x10bad, 2, 10, 10),
    ratio(0x10baf, 100, 1), whole(0x10cfa, 2, 1, 4), whole(0x10cfc, 2, 10, 40), whole(0x10cfe, 2, 100, 900),
    digits(0x10d30, 10, 0, 1), digits(0x10d40, 10, 0, 1), digits(0x10e60, 9, 1, 1), whole(0x10e69, 10, 10, 10),
    whole(0x10e73, 8, 200, 100), ratio(0x10e7b, 1, 2), ratio(0x10e7c, 1, 4), ratio(0x10e7d, 1, 3), ratio(0x10e7e, 2, 3),
    whole(0x10f1d, 5, 1, 1), whole(0x10f22, 3, 10, 10), ratio(0x10f25, 100, 1), ratio(0x10f26, 1, 2),
    whole(0x10f51, 2, 1, 9), whole(0x10f53, 2, 20, 80), whole(0x10fc5, 4, 1, 1), whole(0x10fc9, 2, 10, 10),
    ratio(0x10fcb, 100, 1), digits(0x11052, 9, 1, 1), whole(0x1105b, 10, 10, 10), ratio(0x11065, 1000, 1),
    digits(0x11066, 10, 0, 1), digits(0x110f0, 10, 0, 1), digits(0x11136, 10, 0, 1), digits(0x111d0, 10, 0, 1),
    whole(0x111e1, 10, 1, 1), whole(0x111eb, 9, 20, 10), ratio(0x111f4, 1000, 1), digits(0x112f0, 10, 0, 1),
    digits(0x11450, 10, 0, 1), digits(0x114d0, 10, 0, 1), digits(0x11650, 10, 0, 1), digits(0x116c0, 10, 0, 1),
    digits(0x116d0, 10, 0, 1), digits(0x116da, 10, 0, 1), digits(0x11730, 10, 0, 1), whole(0x1173a, 2, 10, 10),
    digits(0x118e0, 10, 0, 1), whole(0x118ea, 9, 10, 10), digits(0x11950, 10, 0, 1), digits(0x11bf0, 10, 0, 1),
    digits(0x11c50, 10, 0, 1), whole(0x11c5a, 10, 1, 1), whole(0x11c64, 9, 20, 10), digits(0x11d50, 10, 0, 1),
    digits(0x11da0, 10, 0, 1), digits(0x11f50, 10, 0, 1), ratio(0x11fc0, 1, 320), ratio(0x11fc1, 1, 160),
    ratio(0x11fc2, 1, 80), ratio(0x11fc3, 1, 64), ratio(0x11fc4, 1, 40), ratio(0x11fc5, 1, 32), ratio(0x11fc6, 3, 80),
    ratio(0x11fc7, 3, 64), ratio(0x11fc8, 1, 20), ratio(0x11fc9, 1, 16), ratio(0x11fca, 1, 16), ratio(0x11fcb, 1, 10),
    ratio(0x11fcc, 1, 8), ratio(0x11fcd, 3, 20), ratio(0x11fce, 3, 16), ratio(0x11fcf, 1, 5), ratio(0x11fd0, 1, 4),
    ratio(0x11fd1, 1, 2), ratio(0x11fd2, 1, 2), ratio(0x11fd3, 3, 4), ratio(0x11fd4, 1, 320), whole(0x12400, 8, 2, 1),
    whole(0x12408, 7, 3, 1), whole(0x1240f, 6, 4, 1), whole(0x12415, 9, 1, 1), whole(0x1241e, 5, 1, 1),
    whole(0x12423, 2, 2, 1), whole(0x12425, 7, 3, 1), whole(0x1242c, 3, 1, 1), whole(0x1242f, 3, 3, 1),
    whole(0x12432, 2, 216000, 216000), whole(0x12434, 3, 1, 1), whole(0x12437, 3, 3, 1), whole(0x1243a, 2, 3, 0),
    whole(0x1243c, 4, 4, 0), whole(0x12440, 2, 6, 1), whole(0x12442, 2, 7, 0), whole(0x12444, 2, 8, 0),
    whole(0x12446, 4, 9, 0), whole(0x1244a, 5, 2, 1), whole(0x1244f, 4, 1, 1), whole(0x12453, 2, 4, 1),
    whole(0x12455, 2, 5, -3), whole(0x12457, 2, 3, -2), ratio(0x12459, 2, 1), ratio(0x1245a, 1, 3),
    ratio(0x1245b, 2, 3), ratio(0x1245c, 5, 6), ratio(0x1245d, 1, 3), ratio(0x1245e, 2, 3), ratio(0x1245f, 1, 8),
    ratio(0x12460, 1, 4), ratio(0x12461, 1, 6), ratio(0x12462, 1, 4), ratio(0x12463, 1, 4), ratio(0x12464, 1, 2),
    ratio(0x12465, 1, 3), ratio(0x12466, 2, 3), whole(0x12467, 2, 40, 10), whole(0x12469, 6, 4, 1),
    digits(0x16130, 10, 0, 1), digits(0x16a60, 10, 0, 1), digits(0x16ac0, 10, 0, 1), digits(0x16b50, 10, 0, 1),
    whole(0x16b5b, 2, 10, 90), whole(0x16b5d, 2, 10000, 990000), ratio(0x16b5f, 100000000, 1),
    ratio(0x16b60, 10000000000, 1), ratio(0x16b61, 1000000000000, 1), digits(0x16d70, 10, 0, 1),
    whole(0x16e80, 20, 0, 1), whole(0x16e94, 3, 1, 1), digits(0x1ccf0, 10, 0, 1), whole(0x1d2c0, 20, 0, 1),
    whole(0x1d2e0, 20, 0, 1), whole(0x1d360, 10, 1, 1), whole(0x1d36a, 8, 20, 10), whole(0x1d372, 5, 1, 1),
    whole(0x1d377, 2, 1, 4), digits(0x1d7ce, 10, 0, 1), digits(0x1d7d8, 10, 0, 1), digits(0x1d7e2, 10, 0, 1),
    digits(0x1d7ec, 10, 0, 1), digits(0x1d7f6, 10, 0, 1), digits(0x1e140, 10, 0, 1), digits(0x1e2f0, 10, 0, 1),
    digits(0x1e4f0, 10, 0, 1), digits(0x1e5f1, 10, 0, 1), whole(0x1e8c7, 9, 1, 1), digits(0x1e950, 10, 0, 1),
    whole(0x1ec71, 10, 1, 1), whole(0x1ec7b, 9, 20, 10), whole(0x1ec84, 9, 200, 100), whole(0x1ec8d, 9, 2000, 1000),
    whole(0x1ec96, 9, 20000, 10000), whole(0x1ec9f, 2, 200000, -100000), whole(0x1eca1, 2, 10000000, 10000000),
    whole(0x1eca3, 9, 1, 1), ratio(0x1ecad, 1, 4), ratio(0x1ecae, 1, 2), ratio(0x1ecaf, 3, 4), whole(0x1ecb1, 2, 1, 1),
    whole(0x1ecb3, 2, 10000, 90000), whole(0x1ed01, 10, 1, 1), whole(0x1ed0b, 9, 20, 10), whole(0x1ed14, 9, 200, 100),
    whole(0x1ed1d, 9, 2000, 1000), whole(0x1ed26, 8, 20000, 10000), whole(0x1ed2f, 9, 2, 1),
    whole(0x1ed38, 2, 400, 200), whole(0x1ed3a, 2, 2000, 8000), ratio(0x1ed3c, 1, 2), ratio(0x1ed3d, 1, 6),
    digits(0x1f100, 2, 0, 0), digits(0x1f102, 9, 1, 1), whole(0x1f10b, 2, 0, 0), digits(0x1fbf0, 10, 0, 1),
    ratio(0x20001, 7, 1), ratio(0x20064, 4, 1), ratio(0x200e2, 4, 1), ratio(0x20121, 5, 1), ratio(0x2092a, 1, 1),
    ratio(0x20983, 30, 1), ratio(0x2098c, 40, 1), ratio(0x2099c, 40, 1), ratio(0x20aea, 6, 1), ratio(0x20afd, 3, 1),
    ratio(0x20b19, 3, 1), ratio(0x22390, 2, 1), ratio(0x22998, 3, 1), ratio(0x23b1b, 3, 1), ratio(0x2626d, 4, 1),
    ratio(0x2f890, 9, 1),
];
