/* Packed integers: add, min and max on 16x2, dot products, and the video instructions. */
#include "alu/packed.h"
#include "alu/scalar.h"
#include "decode/decoder.h"

static void on_pairs(struct decoder *d) {
    bool is_signed = claim(d, "s16x2"), adds = is_named(d, "add");
    bool drops_negatives = is_signed && !adds && claim(d, "relu");
    refuse_if(d, !is_signed && !claim(d, "u16x2"));
    read_operands(d, 32, TYPE_B32, 2);
    enum lane_op extreme_op = drops_negatives ? LANE_FIRST_OF_PAIRS_RELU : LANE_FIRST_OF_PAIRS;
    set_op_with_form(d, adds ? LANE_ADD_PAIRS : extreme_op, "i",
                     (is_signed ? SIGNED_PAIRS : 0U) ^ (is_named(d, "max") ? FALLING_PAIRS : 0U));
}

static bool claim_is_signed(struct decoder *d) {
    return require(d, "u32 s32");
}

/* nvcc also uses dp2a for ordinary sums of narrow integers times constants. */
static void dot(struct decoder *d) {
    bool in_halves = is_named(d, "dp2a");
    unsigned form = in_halves && require(d, "lo hi") ? DOT_HIGH_BYTES : 0U;
    form |= claim_is_signed(d) ? DOT_SIGNED_A : 0U;
    form |= claim_is_signed(d) ? DOT_SIGNED_B : 0U;
    read_operands(d, 32, TYPE_B32, 3);
    set_op_with_form(d, in_halves ? LANE_DOT_2 : LANE_DOT_4, "i", form);
}

/* A video instruction's operand, such as -%r1.b2. */
struct selected {
    struct operand operand;
    bool is_negated;
    unsigned bytes, count; /* of the selector's parts, which are none if it is absent */
    unsigned parts[4];     /* least significant first */
};

static _Noreturn void refuse_selector(const struct decoder *d) {
    reader_fail(&d->in, "%s cannot take the selector of '%.80s'", d->opcode->text,
                d->in.token[-1].text);
}

static void parse_selector(const struct decoder *d, const char *text, struct selected *selected) {
    size_t count = *text ? strlen(text + 1) : 0;
    if ((*text != 'b' && *text != 'h') || !count || count > 4 ||
        strspn(text + 1, "01234567") < count)
        refuse_selector(d);
    selected->bytes = *text == 'b' ? 1 : 2;
    selected->count = (unsigned)count;
    for (size_t i = 0; i < count; i++)
        selected->parts[i] = (unsigned)(text[count - i] - '0');
}

/* The lexer keeps a name and its selector in one word, so the name is read from a copy. */
static struct selected read_selected(struct decoder *d, bool is_result) {
    next_operand(d);
    if (!is_result && sees_literal(d)) /* a minus is part of the literal */
        return (struct selected){.operand = source(d, TYPE_B32, false)};
    struct selected selected = {.is_negated = !is_result && reader_accept(&d->in, "-")};
    const struct token *word = d->in.token;
    if (word->kind != TOKEN_WORD)
        reader_expected(&d->in, "a register");
    size_t length = strcspn(word->text, ".");
    struct token name[] = {*word, {"", word->line, TOKEN_END}};
    name[0].text = arena_copy_text(d->l->scratch, word->text, length);
    d->in.token = name;
    selected.operand = is_result ? destination(d, 32, false) : source(d, TYPE_B32, false);
    d->in.token = word + 1;
    if (word->text[length])
        parse_selector(d, word->text + length + 1, &selected);
    return selected;
}

/* Its parts must be `count` in number, unless that is 0, and lie within `words` words. */
static void check_selector(const struct decoder *d, const struct selected *selected,
                           union video_form form, unsigned count, unsigned words) {
    if (selected->count && ((count && selected->count != count) ||
                            (form.is_simd && selected->bytes != form.part_bytes)))
        refuse_selector(d);
    for (unsigned i = 0; i < selected->count; i++)
        if (selected->parts[i] * selected->bytes >= 4 * words)
            refuse_selector(d);
}

static struct operand read_video_result(struct decoder *d, union video_form *form,
                                        bool *is_partial) {
    struct selected result = read_selected(d, true);
    check_selector(d, &result, *form, form->is_simd ? 0 : 1, 1);
    *is_partial = result.count;
    if (!result.count)
        return result.operand;
    if (!form->is_simd && (form->second != VIDEO_MERGE || form->operation == VIDEO_MAD))
        refuse_selector(d);
    unsigned parts = 0;
    for (unsigned i = 0; i < result.count; i++)
        parts |= 1U << result.parts[i];
    form->parts = parts & 0xF;
    form->part_bytes = result.bytes & 7;
    return result.operand;
}

/* The control of a prmt that gathers the parts, and extends a lone one. */
static uint32_t control_for(const struct selected *selected, bool is_signed) {
    enum { ZERO = 4, SIGN_OF = 8 };
    unsigned bytes = selected->bytes, gathered = selected->count * bytes, last = 0;
    uint32_t control = 0;
    for (unsigned i = 0; i < 4; i++) {
        if (i < gathered)
            last = selected->parts[i / bytes] * bytes + i % bytes;
        control |= (i < gathered ? last : is_signed ? SIGN_OF | last : ZERO) << 4 * i;
    }
    return control;
}

/* A SIMD selector chooses among the parts of both sources. */
static struct operand gather(struct decoder *d, const struct selected *sources, unsigned which,
                             union video_form form) {
    const struct selected *selected = &sources[which];
    uint32_t control = control_for(selected, which ? form.b_is_signed : form.a_is_signed);
    if (!selected->count || control == (which ? 0x7654 : 0x3210))
        return selected->operand;
    struct operand low = form.is_simd ? sources[0].operand : selected->operand;
    struct operand high = form.is_simd ? sources[1].operand : immediate(d, 0);
    return COMPUTE(d, 32, LANE_PERMUTE, "i", low, high, immediate(d, control));
}

static void read_video_operands(struct decoder *d, union video_form *form) {
    struct selected sources[3] = {0};
    bool is_partial;
    d->out.dst[0] = read_video_result(d, form, &is_partial);
    for (unsigned i = 0; i < 2; i++) {
        sources[i] = read_selected(d, false);
        check_selector(d, &sources[i], *form, form->is_simd ? 4U / form->part_bytes : 1,
                       form->is_simd ? 2 : 1);
    }
    if (is_partial || form->is_simd || form->second != VIDEO_MERGE || form->operation == VIDEO_MAD)
        sources[2] = read_selected(d, false);
    if (sources[2].count)
        refuse_selector(d);
    bool negates = sources[0].is_negated || sources[1].is_negated || sources[2].is_negated;
    form->negates_product = sources[0].is_negated != sources[1].is_negated;
    form->negates_c = sources[2].is_negated;
    if (negates && (form->operation != VIDEO_MAD || form->adds_one ||
                    (form->negates_product && form->negates_c)))
        reader_fail(&d->in, "%s cannot negate these operands", d->opcode->text);
    for (unsigned i = 0; i < 2; i++)
        d->out.src[i] = gather(d, sources, i, *form);
    d->out.src[2] = sources[2].operand;
}

static void claim_own_suffixes(struct decoder *d, union video_form *form) {
    if (form->operation == VIDEO_COMPARE) {
        /* A name's index is its set of relations, less one. */
        form->relations = (require(d, "lt eq le gt ne ge") + 1) & 7;
    } else if (form->operation == VIDEO_SHL || form->operation == VIDEO_SHR) {
        form->wraps_shift = require(d, "clamp wrap") & 1;
        refuse_if(d, form->b_is_signed);
    } else if (form->operation == VIDEO_MAD) {
        form->adds_one = claim(d, "po");
        form->scale = claim(d, "shr7") ? 7 : claim(d, "shr15") ? 15 : 0;
    }
}

static void claim_video_suffixes(struct decoder *d, union video_form *form) {
    bool compares = form->operation == VIDEO_COMPARE;
    form->result_is_signed = !compares && claim_is_signed(d);
    form->a_is_signed = claim_is_signed(d);
    form->b_is_signed = claim_is_signed(d);
    form->saturates = !compares && claim(d, "sat");
    form->second = VIDEO_MERGE;
    if (form->is_simd && !form->saturates && claim(d, "add"))
        form->second = VIDEO_ADD;
    if (!form->is_simd && form->operation != VIDEO_MAD)
        form->second = claim(d, "add")   ? VIDEO_ADD
                       : claim(d, "min") ? VIDEO_MIN
                       : claim(d, "max") ? VIDEO_MAX
                                         : VIDEO_MERGE;
    claim_own_suffixes(d, form);
}

/* Of them all, recent GPUs have only vabsdiff4 on unsigned bytes. The rest are about as long as
 * what ptxas writes for sm_90. */
static const char *video_steps(union video_form form) {
    static const char longest[] = "iiiiiiiiiiiiiiiiiiiiiiiiiiii";
    unsigned count = 7 * count_bits(form.parts);
    if (!form.is_simd)
        count = 3U + 7U * form.saturates;
    else if (form.operation == VIDEO_DISTANCE && form.part_bytes == 1 && !form.a_is_signed &&
             !form.b_is_signed)
        count = 1;
    else if (form.operation <= VIDEO_SUB && !form.saturates && form.second == VIDEO_MERGE)
        count = 5;
    return longest + strlen(longest) - count;
}

/* In the order of enum video_operation. */
#define VIDEO_NAMES "vadd vsub vmin vmax vabsdiff vset vavrg vshl vshr vmad"
#define SIMD_NAMES(n) "vadd" n " vsub" n " vmin" n " vmax" n " vabsdiff" n " vset" n " vavrg" n

static void decode_video(struct decoder *d) {
    unsigned parts = strchr(d->name, '4') ? 4 : strchr(d->name, '2') ? 2 : 1;
    const char *names = parts == 4 ? SIMD_NAMES("4") : parts == 2 ? SIMD_NAMES("2") : VIDEO_NAMES;
    unsigned operation = (unsigned)index_in(names, d->name);
    refuse_if(d, parts == 1 && operation == VIDEO_AVERAGE);
    union video_form form = {0};
    form.operation = operation & 0xF;
    form.is_simd = parts > 1;
    form.part_bytes = 4 / parts & 7;
    form.parts = low_bits(parts) & 0xF;
    claim_video_suffixes(d, &form);
    read_video_operands(d, &form);
    set_op_with_form(d, LANE_VIDEO, video_steps(form), form.word);
}

const struct opcode packed_opcodes[] = {
    {"add min max", "u16x2 s16x2", on_pairs},
    {"dp2a dp4a", NULL, dot},
    {VIDEO_NAMES " " SIMD_NAMES("2") " " SIMD_NAMES("4"), NULL, decode_video},
    {0}};
