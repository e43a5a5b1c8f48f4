// Prints a checksum of the results of each intrinsic, on random bits and on awkward floats.
#include <immintrin.h>
#include <stdio.h>
#include <string.h>

typedef union {
    __m128i i; __m128 s; __m128d d;
    __m256i I; __m256 S; __m256d D;
    long long q; int w; float floats[8]; double doubles[4]; unsigned char bytes[32];
} Bits;

static Bits a, b, c, small, cells[16];
static unsigned long state = 1, sum;

static unsigned long next(void) { return (state = state * 6364136223846793005 + 1442695040888963407) >> 33; }

// Of two NaNs, an instruction keeps the first, and a compiler may exchange operands. So all are alike.
static void fill(Bits *bits, int round) {
    static const double awkward[] = {0, -0.0, 1, -1, 2.5, -3.5, 0.3, 77, 3e9, -1e19, __builtin_inf(), -__builtin_nan("")};
    for (int i = 0; i < 32; i++) bits->bytes[i] = round % 4 == 0 ? next() : next() % 3 * (next() % 2 ? 1 : 0x41);
    for (int i = 0; i < 8 && round % 4 == 2; i++) bits->floats[i] = awkward[next() % 12];
    for (int i = 0; i < 4 && round % 4 == 3; i++) bits->doubles[i] = awkward[next() % 12];
}

__attribute__((noinline)) static void add(const void *result, int size) {
    for (int i = 0; i < size; i++) sum = sum * 1099511628211 + ((const unsigned char *)result)[i];
}

__attribute__((noinline)) static int more(int round, const char *name) {
    fill(&a, round), fill(&b, round), fill(&c, round);
    if (round % 7 == 6) b = a;
    for (int i = 0; i < 32; i++) small.bytes[i] = i % 8 ? 0 : next() % 40;
    for (int i = 0; i < 16; i++) fill(&cells[i], 0);
    if (round == 64) printf("%s %lx\n", name, sum), sum = 0;
    return round < 64;
}

#define CHECK(call) for (int round = 0; more(round, #call); round++) { __auto_type it = call; add(&it, sizeof it); }
#define CHECK_STORE(call) CHECK((call, cells[0]))

// Each of these makes the form for 16 bytes, and in the build for AVX2 also that for 32.
#ifdef __AVX2__
#define WIDE(call) CHECK(call)
#else
#define WIDE(call)
#endif
#define INTEGERS(name, ...) CHECK(_mm_##name(a.i, b.i, ##__VA_ARGS__)) WIDE(_mm256_##name(a.I, b.I, ##__VA_ARGS__))
#define FLOATS(name, ...) CHECK(_mm_##name##_ps(a.s, b.s, ##__VA_ARGS__)) WIDE(_mm256_##name##_ps(a.S, b.S, ##__VA_ARGS__)) \
    CHECK(_mm_##name##_pd(a.d, b.d, ##__VA_ARGS__)) WIDE(_mm256_##name##_pd(a.D, b.D, ##__VA_ARGS__))
#define FIRST_LANE(name, ...) CHECK(_mm_##name##_ss(a.s, b.s, ##__VA_ARGS__)) CHECK(_mm_##name##_sd(a.d, b.d, ##__VA_ARGS__))
#define COMPARE(how) FIRST_LANE(comi##how) FIRST_LANE(ucomi##how)
#define UNARY(name, narrow, wide) CHECK(_mm_##name(a.narrow)) WIDE(_mm256_##name(a.wide))
#define SHIFT(how, bits) CHECK(_mm_##how##_epi##bits(a.i, small.i)) WIDE(_mm256_##how##_epi##bits(a.I, small.i)) \
    CHECK(_mm_##how##i_epi##bits(a.i, small.w)) WIDE(_mm256_##how##i_epi##bits(a.I, small.w))
#define TEST(how) CHECK(_mm_test##how##_si128(a.i, b.i)) WIDE(_mm256_test##how##_si256(a.I, b.I))
#define STRINGS(what) CHECK(_mm_cmpistr##what(a.i, b.i, 0x0c)) CHECK(_mm_cmpestr##what(a.i, small.w - 20, b.i, c.w % 20, 0x41))

static void sse(void) {
    INTEGERS(madd_epi16) INTEGERS(mulhi_epi16) INTEGERS(mulhi_epu16) INTEGERS(sad_epu8) INTEGERS(avg_epu8)
    INTEGERS(avg_epu16) INTEGERS(packs_epi16) INTEGERS(packs_epi32) INTEGERS(packus_epi16) INTEGERS(packus_epi32)
    INTEGERS(shuffle_epi8) INTEGERS(mpsadbw_epu8, 0x2e) INTEGERS(maddubs_epi16) INTEGERS(mulhrs_epi16)
    INTEGERS(hadd_epi16) INTEGERS(hadd_epi32) INTEGERS(hadds_epi16) INTEGERS(hsub_epi16) INTEGERS(hsub_epi32)
    INTEGERS(hsubs_epi16) INTEGERS(sign_epi8) INTEGERS(sign_epi16) INTEGERS(sign_epi32)
    SHIFT(sll, 16) SHIFT(sll, 32) SHIFT(sll, 64) SHIFT(srl, 16) SHIFT(srl, 32) SHIFT(srl, 64) SHIFT(sra, 16) SHIFT(sra, 32)
    FLOATS(min) FLOATS(max) FLOATS(hadd) FLOATS(hsub) FLOATS(addsub)
    FIRST_LANE(min) FIRST_LANE(max) FIRST_LANE(cmple) FIRST_LANE(round, 9)
    COMPARE(eq) COMPARE(neq) COMPARE(lt) COMPARE(le) COMPARE(gt) COMPARE(ge)
    UNARY(rcp_ps, s, S) UNARY(rsqrt_ps, s, S) UNARY(floor_ps, s, S) UNARY(ceil_pd, d, D) UNARY(cvtpd_ps, d, D)
    UNARY(cvtps_epi32, s, S) UNARY(cvttps_epi32, s, S) UNARY(cvtpd_epi32, d, D) UNARY(cvttpd_epi32, d, D)
    UNARY(movemask_epi8, i, I) UNARY(movemask_ps, s, S) UNARY(movemask_pd, d, D)
    CHECK(_mm_rcp_ss(a.s)) CHECK(_mm_rsqrt_ss(a.s)) CHECK(_mm_cvtsd_ss(a.s, b.d)) CHECK(_mm_minpos_epu16(a.i))
    CHECK(_mm_cvtss_si32(a.s)) CHECK(_mm_cvttss_si32(a.s)) CHECK(_mm_cvtss_si64(a.s)) CHECK(_mm_cvttss_si64(a.s))
    CHECK(_mm_cvtsd_si32(a.d)) CHECK(_mm_cvttsd_si32(a.d)) CHECK(_mm_cvtsd_si64(a.d)) CHECK(_mm_cvttsd_si64(a.d))
    CHECK(_mm_blendv_epi8(a.i, b.i, c.i)) CHECK(_mm_blendv_ps(a.s, b.s, c.s)) CHECK(_mm_blendv_pd(a.d, b.d, c.d))
    CHECK(_mm_dp_ps(a.s, b.s, 0xb5)) CHECK(_mm_dp_pd(a.d, b.d, 0x31)) CHECK(_mm_insert_ps(a.s, b.s, 0x98))
    TEST(z) TEST(c) TEST(nzc)
    STRINGS(i) STRINGS(m) STRINGS(a) STRINGS(c) STRINGS(o) STRINGS(s) STRINGS(z)
    CHECK(_mm_lddqu_si128((__m128i *)(cells->bytes + 3)))
    CHECK_STORE(_mm_maskmoveu_si128(a.i, b.i, (char *)cells + 1)) CHECK_STORE(_mm_clflush(cells))
    CHECK((_mm_setcsr(0x1f80 | (a.w & 0x6000)), _mm_getcsr()))
    _mm_setcsr(0x1f80);
    CHECK(_mm_crc32_u8(a.w, b.w)) CHECK(_mm_crc32_u16(a.w, b.w)) CHECK(_mm_crc32_u32(a.w, b.w)) CHECK(_mm_crc32_u64(a.q, b.q))
    CHECK(_mm_aesenc_si128(a.i, b.i)) CHECK(_mm_aesenclast_si128(a.i, b.i)) CHECK(_mm_aesimc_si128(a.i))
    CHECK(_mm_aesdec_si128(a.i, b.i)) CHECK(_mm_aesdeclast_si128(a.i, b.i)) CHECK(_mm_aeskeygenassist_si128(a.i, 0x80))
    CHECK(_mm_clmulepi64_si128(a.i, b.i, 0x10))
}

static void sha(void) {
    CHECK(_mm_sha1nexte_epu32(a.i, b.i)) CHECK(_mm_sha1msg1_epu32(a.i, b.i)) CHECK(_mm_sha1msg2_epu32(a.i, b.i))
    CHECK(_mm_sha1rnds4_epu32(a.i, b.i, 2)) CHECK(_mm_sha256rnds2_epu32(a.i, b.i, c.i))
    CHECK(_mm_sha256msg1_epu32(a.i, b.i)) CHECK(_mm_sha256msg2_epu32(a.i, b.i))
}

#define MASKED(lanes, type, narrow, wide) \
    CHECK(_mm_maskload_##lanes((type *)cells, a.i)) CHECK_STORE(_mm_maskstore_##lanes((type *)cells, a.i, b.narrow)) \
    CHECK(_mm256_maskload_##lanes((type *)cells, a.I)) CHECK_STORE(_mm256_maskstore_##lanes((type *)cells, a.I, b.wide))
#define GATHER(name, narrow, wide, indices) CHECK(_mm_mask_##name(a.narrow, (void *)cells, small.i, b.narrow, 4)) \
    CHECK(_mm256_mask_##name(a.wide, (void *)cells, small.indices, b.wide, 8))

static void avx(void) {
#ifdef __AVX2__
    INTEGERS(sllv_epi32) INTEGERS(sllv_epi64) INTEGERS(srlv_epi32) INTEGERS(srlv_epi64) INTEGERS(srav_epi32)
    FLOATS(cmp, _CMP_NGE_UQ) FLOATS(testz) FLOATS(testc) FLOATS(testnzc)
    CHECK(_mm256_sllv_epi64(a.I, small.I)) CHECK(_mm256_srlv_epi64(a.I, small.I))
    CHECK(_mm256_permutevar8x32_epi32(a.I, b.I)) CHECK(_mm256_permutevar8x32_ps(a.S, b.I))
    CHECK(_mm_permutevar_ps(a.s, b.i)) CHECK(_mm_permutevar_pd(a.d, b.i))
    CHECK(_mm256_permutevar_ps(a.S, b.I)) CHECK(_mm256_permutevar_pd(a.D, b.I))
    CHECK(_mm256_blendv_epi8(a.I, b.I, c.I)) CHECK(_mm256_blendv_ps(a.S, b.S, c.S)) CHECK(_mm256_blendv_pd(a.D, b.D, c.D))
    CHECK(_mm_fmaddsub_ps(a.s, b.s, c.s)) CHECK(_mm_fmaddsub_pd(a.d, b.d, c.d))
    CHECK(_mm256_fmaddsub_ps(a.S, b.S, c.S)) CHECK(_mm256_fmaddsub_pd(a.D, b.D, c.D))
    CHECK(_mm256_dp_ps(a.S, b.S, 0x7e)) CHECK(_mm_cvtps_ph(a.s, 1)) CHECK(_mm256_cvtps_ph(a.S, 2))
    CHECK(_mm256_lddqu_si256((__m256i *)(cells->bytes + 5)))
    MASKED(ps, float, s, S) MASKED(pd, double, d, D) MASKED(epi32, int, i, I) MASKED(epi64, long long, i, I)
    GATHER(i32gather_epi32, i, I, I) GATHER(i32gather_ps, s, S, I) GATHER(i32gather_epi64, i, I, i) GATHER(i32gather_pd, d, D, i)
    GATHER(i64gather_epi32, i, i, I) GATHER(i64gather_ps, s, s, I) GATHER(i64gather_epi64, i, I, I) GATHER(i64gather_pd, d, D, I)
    CHECK(({ __m256i kept = _mm256_add_epi8(a.I, b.I); asm volatile("" : "+x"(kept)); _mm256_zeroupper(); _mm256_zeroall(); kept; }))
    CHECK(__bextr_u32(a.w, b.w & 0x1f1f)) CHECK(__bextr_u64(a.q, b.q & 0x3f3f)) CHECK(_bzhi_u32(a.w, small.w)) CHECK(_bzhi_u64(a.q, small.w))
    CHECK(_pdep_u32(a.w, b.w)) CHECK(_pdep_u64(a.q, b.q)) CHECK(_pext_u32(a.w, b.w)) CHECK(_pext_u64(a.q, b.q))
#endif
}

int main(void) {
    sse();
    if (__builtin_cpu_supports("sha")) sha();
    avx();
}
