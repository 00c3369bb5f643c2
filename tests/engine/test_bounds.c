/* No value of a kernel's takes it outside its own memory: every kind of access, in every space. */
#include "forms.h"

enum { GLOBAL = 1, SHARED = 2, LOCAL = 4, CONSTANT = 8, CLUSTER = 16, GENERIC = 32 };
enum { WRITABLE = GLOBAL | SHARED | LOCAL | CLUSTER | GENERIC, ANY = WRITABLE | CONSTANT };
enum { ATOMIC = WRITABLE & ~LOCAL };

/* Each leaves its first address in %rd1. */
static const struct space {
    const char *suffix, *start;
    uint64_t size;
    unsigned kinds;
} spaces[] = {
    {".global", "mov.u64 %rd1, %data;", DATA_BYTES, GLOBAL},
    {"", "mov.u64 %rd1, variable;", 4096, GLOBAL | GENERIC},
    {".shared", "mov.u64 %rd1, tile;", 16384, SHARED},
    {"", "cvta.shared.u64 %rd1, tile;", 16384, SHARED | GENERIC},
    {".local", "mov.u64 %rd1, own;", 2048, LOCAL},
    {"", "cvta.local.u64 %rd1, own;", 2048, LOCAL | GENERIC},
    {".const", "mov.u64 %rd1, table;", 2048, CONSTANT},
    {"", "cvta.const.u64 %rd1, table;", 2048, CONSTANT | GENERIC},
    {".shared::cluster", "mapa.shared::cluster.u64 %rd1, tile, 0;", 16384, CLUSTER},
    {"", "cvta.shared.u64 %rd1, tile; mapa.u64 %rd1, %rd1, 0;", 16384, CLUSTER | GENERIC}};

/* A module's variables share one array, so each space has a module with only its own. */
static const char *variables_for(const struct space *space) {
    return space->kinds & CONSTANT ? ".const .align 32 .b8 table[2048];"
                                   : ".global .align 32 .b8 variable[4096];";
}

#define OWN ".local .align 32 .b8 own[2048];"
#define FOUR "{%r4, %r5, %r6, %r7}"
#define EIGHT "{%r4, %r5, %r6, %r7, %r8, %r9, %r10, %r11}"

static const struct access {
    const char *opcode, *rest; /* the space stands between them */
    uint64_t size;             /* of a lane's part */
    unsigned kinds;
    bool is_of_warp; /* all 32 parts follow one address */
} accesses[] = {
    {"ld", ".s8 %r4, [%rd1];", 1, ANY, false},
    {"ld", ".u32 %r4, [%rd1];", 4, ANY, false},
    {"ld", ".v2.u64 {%rd4, %rd5}, [%rd1];", 16, ANY, false},
    {"ld", ".v4.u64 {%rd4, %rd5, %rd6, %rd7}, [%rd1];", 32, GLOBAL, false},
    {"ld.volatile", ".u16 %r4, [%rd1];", 2, ANY, false},
    {"st", ".u32 [%rd1], %r0;", 4, WRITABLE, false},
    {"st", ".v4.u32 [%rd1], " FOUR ";", 16, WRITABLE, false},
    {"atom", ".cas.b64 %rd4, [%rd1], 0, 1;", 8, ATOMIC, false},
    {"red", ".add.v4.f32 [%rd1], " FOUR ";", 16, GLOBAL, false},
    {"cp.async.ca.shared", " [tile], [%rd1], 16;", 16, GLOBAL, false},
    {"cp.async.ca", ".global [%rd1], [%data], 8;", 8, SHARED, false},
    {"mbarrier.init", ".b64 [%rd1], 1;", 8, SHARED | CLUSTER | GENERIC, false},
    {"ldmatrix.sync.aligned.m8n8.x4", ".b16 " FOUR ", [%rd1];", 16, SHARED | GENERIC, false},
    {"stmatrix.sync.aligned.m8n8.x4", ".b16 [%rd1], " FOUR ";", 16, SHARED | GENERIC, false},
    {"wmma.load.a.sync.aligned.row.m16n16k16", ".f16 " EIGHT ", [%rd1];", 16, ATOMIC, true},
    {"wmma.store.d.sync.aligned.row.m16n16k16", ".f16 [%rd1], " FOUR ";", 16, ATOMIC, true},
    {"wmma.load.a.sync.aligned.row.m8n8k4", ".f64 {%rd4}, [%rd1];", 8, GLOBAL | SHARED, true}};

/* Each leaves in %r1 which of 32 parts the lane takes. The executor has a way for each. */
enum { IN_LINE, SCATTERED, UNIFORM, PATTERNS };
static const char *const patterns[] = {
    "and.b32 %r1, %r0, 31;", "mul.lo.u32 %r1, %r0, 5; and.b32 %r1, %r1, 31;", "mov.u32 %r1, 0;"};

/* The machines take turns, as the product of everything would be slow. */
static const struct outcome *attempt_next(const char *module, const char *body) {
    static unsigned turn;
    turn++;
    unsigned lanes = turn % 7 % 2 ? 64 : 32;
    return attempt(.arch = text("sm.warp_size=%u cluster.max_blocks=2", lanes), .threads = lanes,
                   .module = module, .body = text("mov.u32 %%r0, %%tid.x; %s", body),
                   .config = {.untimed = turn % 5 > 0, .portable = turn % 11 % 2});
}

static void assert_ends(const char *module, const char *body, const char *fault) {
    const gpux_error *error = &attempt_next(module, body)->error;
    if (error->status != (fault ? GPUX_FAULT : GPUX_OK) ||
        (fault && !strstr(error->message, fault)))
        fail_msg("%s should give \"%s\", and gave \"%s\"", body, fault ? fault : "",
                 error->message);
}

/* `move` changes %rd1, which begins as each lane's place from the start of the space. */
static void try_access(const struct space *space, const struct access *access, unsigned pattern,
                       const char *move, const char *fault) {
    assert_ends(variables_for(space),
                text(OWN "%s %s mad.wide.u32 %%rd1, %%r1, %" PRIu64 ", %%rd1; %s %s%s%s",
                     space->start, patterns[pattern], access->size, move, access->opcode,
                     space->suffix, access->rest),
                fault);
}

static const char *by(uint64_t bytes) {
    return text("add.u64 %%rd1, %%rd1, %" PRIu64 ";", bytes);
}

static void try_edges(const struct space *space, const struct access *access, unsigned pattern) {
    uint64_t last =
        space->size - access->size * (pattern != UNIFORM || access->is_of_warp ? 32 : 1);
    try_access(space, access, pattern, by(last), NULL);
    try_access(space, access, pattern, by(last + access->size), "outside");
    try_access(space, access, pattern, by(0 - access->size), "outside");
}

static void try_far_away(const struct space *space, const struct access *access, unsigned pattern) {
    /* A shared address has 32 bits. */
    bool is_short = !(space->kinds & GENERIC) && (space->kinds & (SHARED | CLUSTER));
    try_access(space, access, pattern, by(is_short ? 1U << 31 : (uint64_t)1 << 63), "outside");
    try_access(
        space, access, pattern,
        text("setp.eq.u32 %%p0, %%r0, 11; @%%p0 %s", by(is_short ? 1U << 23 : (uint64_t)1 << 32)),
        "outside");
    /* From the last addresses of all round to the first. */
    try_access(space, access, pattern,
               text("mad.wide.u32 %%rd1, %%r1, %" PRIu64 ", -%" PRIu64 ";", access->size,
                    16 * access->size),
               "outside");
}

TEST(each_access_works_up_to_the_edge_of_its_space_and_faults_beyond) {
    unsigned turn = 0;
    for (const struct access *access = accesses; access < accesses + COUNT(accesses); access++) {
        for (const struct space *space = spaces; space < spaces + COUNT(spaces); space++) {
            if (space->kinds & ~access->kinds)
                continue;
            for (unsigned pattern = access->is_of_warp ? UNIFORM : 0; pattern < PATTERNS; pattern++)
                try_edges(space, access, pattern);
            try_far_away(space, access, access->is_of_warp ? UNIFORM : turn++ % PATTERNS);
        }
    }
}

#define SERVICES                                                                      \
    ".extern .func vprintf(.param .b64 a, .param .b64 b);"                            \
    ".extern .func (.param .b64 r) malloc(.param .b64 a);"                            \
    ".extern .func free(.param .b64 a);"                                              \
    ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c,"         \
    "                           .param .b64 d, .param .b64 e);"                       \
    ".func plain() { ret; } .func deep() { .local .b8 pad[64]; st.local.u8 [pad], 1;" \
    "                                      call deep; ret; }"

/* "%s" and "%d" as words. */
#define STRING_FORMAT "st.u32 [%data], 0x7325;"
#define NUMBER_FORMAT "st.u32 [%data], 0x6425;"

TEST(printf_reads_up_to_the_edge_of_each_space) {
    static const char *const uses[] = {
        "call vprintf, (%rd1, 0);",
        STRING_FORMAT
        "st.u64 [%data+8], %rd1; add.u64 %rd2, %data, 8; call vprintf, (%data, %rd2);",
        NUMBER_FORMAT "call vprintf, (%data, %rd1);"};
    for (const struct space *space = spaces; space < spaces + COUNT(spaces); space++) {
        if (!(space->kinds & GENERIC) || (space->kinds & CLUSTER))
            continue;
        const char *module =
            text(".extern .func vprintf(.param .b64 a, .param .b64 b); %s", variables_for(space));
        for (size_t i = 0; i < COUNT(uses); i++) {
            const uint64_t places[] = {space->size - 4, space->size, 0 - (uint64_t)4,
                                       (uint64_t)1 << 63};
            for (size_t p = 0; p < COUNT(places); p++)
                assert_ends(module, text(OWN "%s %s %s", space->start, by(places[p]), uses[i]),
                            p ? "outside its memory" : NULL);
        }
    }
}

TEST(a_string_ends_with_its_array) {
    const struct outcome *outcome =
        run(.threads = 1, .module = SERVICES,
            .body = "st.u32 [%data+1048572], 0x25636261; add.u64 %rd1, %data, 1048572;"
                    "call vprintf, (%rd1, 0);");
    assert_string_equal(outcome->output, "abc%");
}

#define ALLOCATE "setp.ne.u32 %p0, %r0, 0; @%p0 ret; call (%rd1), malloc, (16);"

TEST(no_other_value_leads_outside_either) {
    static const char *const cases[][2] = {
        {"mov.u64 %rd1, a; ld.param.u32 %r1, [%rd1+4];", NULL},
        {"mov.u64 %rd1, a; ld.param.u32 %r1, [%rd1+8];", "outside constant memory"},
        {"mov.u64 %rd1, a; ld.param.u32 %r1, [%rd1+-4];", "outside constant memory"},
        {"cvta.param.u64 %rd1, a; st.u32 [%rd1], 1;", "writes to constant memory"},
        {"cvta.param.u64 %rd1, a; red.add.u32 [%rd1], 1;", "writes to constant memory"},
        {"cp.async.ca.shared.global [tile], [%data+1048560], 16, 17;", "reads 17 bytes"},
        {"cp.async.ca.shared.global [tile], [%data+1048576], 16, 0;", NULL},
        {"cp.async.ca.shared.global [tile], [%data+1048576], 16, 1;", "outside array #1"},
        {"mapa.shared::cluster.u32 %r1, tile, 1; st.shared::cluster.u32 [%r1], 1;", "not exist"},
        {"mapa.shared::cluster.u32 %r1, tile, 31; st.shared::cluster.u32 [%r1], 1;", "not exist"},
        {"mapa.shared::cluster.u32 %r1, tile, 1000; st.shared::cluster.u32 [%r1], 1;", "outside"},
        {"mbarrier.init.b64 [%data], 1;", "outside any shared memory"},
        {"mbarrier.arrive.shared.b64 _, [tile+16384];", "outside shared memory"},
        {"mbarrier.test_wait.parity.shared.b64 %p0, [tile+16384], 0;", "outside shared memory"},
        {"cp.async.mbarrier.arrive.shared.b64 [tile+16384];", "outside shared memory"},
        {"st.async.mbarrier::complete_tx::bytes.u32 [tile], 1, [tile+16384];", "outside"},
        {"st.async.mbarrier::complete_tx::bytes.u32 [tile+16384], 1, [tile];", "outside"},
        {"wmma.load.a.sync.aligned.row.m16n16k16.f16 " EIGHT ", [%data], -16;", "outside"},
        {"alloca.u64 %rd1, 8; st.local.u32 [%rd1+8192], 1;", "outside its local memory"},
        {"alloca.u64 %rd1, 1000000; alloca.u64 %rd1, 8; st.u8 [%rd1], 1;", "outside its local"},
        {"stackrestore.u64 %data; call deep;", "outside its local memory"},
        {"call deep;", "overflows its stack"},
        {"mov.u64 %rd1, plain; call %rd1, (), p;", NULL},
        {"mov.u64 %rd1, plain; add.u64 %rd1, %rd1, 1; call %rd1, (), p;", "no function"},
        {"mov.u64 %rd1, -1; call %rd1, (), p;", "no function"},
        {"t: .branchtargets x, y; sub.u32 %r1, %r0, 99; brx.idx %r1, t; x: trap; y: ret;", NULL},
        {"sub.u32 %r1, 0, %r0; shfl.sync.idx.b32 %r2, %r0, %r1, %r1, -1;"
         "shfl.sync.up.b32 %r2, %r2, %r1, %r1, -1; shfl.sync.bfly.b32 %r2, %r2, -1, %r1, -1;",
         NULL},
        {"bar.sync 15;", NULL},
        {"bar.arrive -1, 32;", "names barrier 4294967295"},
        {"call __assertfail, (%data, %data, 1, -1, 1);", "outside its memory"},
        {"call (%rd1), malloc, (-1); st.u8 [%rd1], 1;", "address 0x0"},
        {"call (%rd1), malloc, (16777216); st.u8 [%rd1], 1;", "address 0x0"},
        {"call free, (%data);", "not from its module's malloc"},
        {"call free, (-16);", "not from its module's malloc"},
        {ALLOCATE "st.u32 [%rd1+-8], 36; call free, (%rd1);", "not from its module's malloc"},
        {ALLOCATE "call free, (%rd1); st.u64 [%rd1+-16], 16777208; call (%rd1), malloc, (16);"
                  "call (%rd1), malloc, (16);",
         "heap overwritten"},
        /* The heap begins with the count of its bytes in use. */
        {ALLOCATE "st.u64 [%rd1+-320], -8; call (%rd1), malloc, (16); st.u8 [%rd1], 1;",
         "address 0x0"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_ends(strstr(cases[i][0], "call") ? SERVICES : "", cases[i][0], cases[i][1]);
}

int test_bounds(void) {
    const struct CMUnitTest tests[] = {
        RUN(each_access_works_up_to_the_edge_of_its_space_and_faults_beyond),
        RUN(printf_reads_up_to_the_edge_of_each_space),
        RUN(a_string_ends_with_its_array),
        RUN(no_other_value_leads_outside_either),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
