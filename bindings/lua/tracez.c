/* A .tracez file, read as the text that it stands for. It holds the header, a zstd dictionary, each
 * warp's lines in zstd frames, and last an index of the blocks and their warps. */
#include "lua/trace_file.h"

#include <stdint.h>
#include <stdlib.h>
#include <zstd.h>

enum { LARGEST_DICTIONARY = 16 << 20, BLOCK_WORDS = 11 };

static const char cut_short[] = "the .tracez file is cut short, or its index is corrupt";

struct tracez {
    struct trace_text text;
    ZSTD_DCtx *zstd;
    bool is_past_header, is_in_block, is_in_frame;
    uint64_t index_start, index_at, data_at; /* offsets in the file */
    uint64_t chunk_bytes;                    /* read so far */
    uint32_t blocks_left, warps, warp, chunks_left, chunk_bytes_left;
    ZSTD_inBuffer input;
    uint8_t input_bytes[1 << 16];
};

/* Reads at `*offset`, and moves it on. */
static bool take(const struct tracez *z, uint64_t *offset, void *bytes, size_t size) {
    if (*offset > INT64_MAX || fseeko(z->text.file, (off_t)*offset, SEEK_SET) != 0)
        return false;
    *offset += size;
    return fread(bytes, 1, size, z->text.file) == size;
}

static const char *load_dictionary(struct tracez *z) {
    uint32_t sizes[2]; /* the second is the instructions in a chunk */
    if (!take(z, &z->data_at, sizes, sizeof sizes))
        return cut_short;
    if (sizes[0] > LARGEST_DICTIONARY)
        return "the .tracez file's dictionary is larger than 16 MiB";
    void *dictionary = malloc((size_t)sizes[0] + 1);
    bool is_loaded = dictionary && take(z, &z->data_at, dictionary, sizes[0]) &&
                     !ZSTD_isError(ZSTD_DCtx_loadDictionary(z->zstd, dictionary, sizes[0]));
    free(dictionary);
    return is_loaded ? NULL : "the .tracez file's dictionary is corrupt or cut short";
}

static const char *open_index(struct tracez *z) {
    FILE *file = z->text.file;
    if (fseeko(file, -(off_t)sizeof z->index_start, SEEK_END) != 0 ||
        fread(&z->index_start, sizeof z->index_start, 1, file) != 1)
        return cut_short;
    z->index_at = z->index_start;
    return z->index_start >= z->data_at &&
                   take(z, &z->index_at, &z->blocks_left, sizeof z->blocks_left)
               ? NULL
               : cut_short;
}

static const char *read_header(struct tracez *z, ZSTD_outBuffer *out) {
    while (out->pos < out->size) {
        int c = getc(z->text.file);
        if (c == EOF)
            return out->pos ? NULL : "this is no .tracez file: no zero byte ends its header";
        z->data_at++;
        ((char *)out->dst)[out->pos++] = (char)(c ? c : '\n');
        if (!c) {
            z->is_past_header = true;
            const char *problem = load_dictionary(z);
            return problem ? problem : open_index(z);
        }
    }
    return NULL;
}

static const char *next_block(struct tracez *z, ZSTD_outBuffer *out) {
    uint32_t words[BLOCK_WORDS];
    if (!take(z, &z->index_at, words, sizeof words))
        return cut_short;
    z->blocks_left--;
    z->warp = 0;
    z->warps = words[BLOCK_WORDS - 1];
    z->is_in_block = true;
    out->pos = (size_t)snprintf(out->dst, out->size, "#BEGIN_TB\nthread block = %u,%u,%u\n",
                                words[0], words[1], words[2]);
    return NULL;
}

/* The index may point at a warp's first chunk, or at the two counts before it. No chunk can pass
 * for those, as its second word is zstd's magic number. */
static const char *next_warp(struct tracez *z, ZSTD_outBuffer *out) {
    uint32_t counts[2], repeated[2]; /* of instructions and chunks */
    if (!take(z, &z->index_at, counts, sizeof counts) ||
        !take(z, &z->index_at, &z->data_at, sizeof z->data_at))
        return cut_short;
    z->index_at += (uint64_t)counts[1] * sizeof(uint32_t);
    z->chunks_left = counts[1];
    uint64_t after = z->data_at;
    if (take(z, &after, repeated, sizeof repeated) && repeated[0] == counts[0] &&
        repeated[1] == counts[1])
        z->data_at = after;
    out->pos =
        (size_t)snprintf(out->dst, out->size, "\nwarp = %u\ninsts = %u\n", z->warp++, counts[0]);
    return NULL;
}

static const char *next_chunk(struct tracez *z, ZSTD_outBuffer *out) {
    if (!take(z, &z->data_at, &z->chunk_bytes_left, sizeof z->chunk_bytes_left) ||
        !z->chunk_bytes_left || z->data_at + z->chunk_bytes_left > z->index_start)
        return cut_short;
    z->chunk_bytes += z->chunk_bytes_left;
    if (z->chunk_bytes > z->index_start) /* else a small file could stand for any amount of text */
        return "the .tracez file's index gives several warps the same data";
    z->chunks_left--;
    out->pos = (size_t)snprintf(out->dst, out->size, "\n"); /* the last chunk may lack one */
    return NULL;
}

static const char *unpack(struct tracez *z, ZSTD_outBuffer *out) {
    if (z->input.pos == z->input.size) {
        size_t size = z->chunk_bytes_left < sizeof z->input_bytes ? z->chunk_bytes_left
                                                                  : sizeof z->input_bytes;
        if (size && !take(z, &z->data_at, z->input_bytes, size))
            return cut_short;
        z->chunk_bytes_left -= (uint32_t)size;
        z->input = (ZSTD_inBuffer){z->input_bytes, size, 0};
    }
    size_t status = ZSTD_decompressStream(z->zstd, out, &z->input);
    z->is_in_frame = status != 0;
    return ZSTD_isError(status) || (z->is_in_frame && !z->input.size && !out->pos)
               ? "a zstd frame of the .tracez file is corrupt"
               : NULL;
}

static const char *read_part(struct tracez *z, ZSTD_outBuffer *out) {
    if (!z->is_past_header)
        return read_header(z, out);
    if (z->is_in_frame || z->chunk_bytes_left || z->input.pos < z->input.size)
        return unpack(z, out);
    if (z->chunks_left)
        return next_chunk(z, out);
    if (z->warp < z->warps)
        return next_warp(z, out);
    if (!z->is_in_block)
        return next_block(z, out);
    z->is_in_block = false;
    out->pos = (size_t)snprintf(out->dst, out->size, "\n#END_TB\n");
    return NULL;
}

/* The engine asks for far more than the few lines that this writes itself. */
static const char *read_text(struct trace_text *text, char *bytes, size_t *size) {
    struct tracez *z = (struct tracez *)text;
    ZSTD_outBuffer out = {.size = *size};
    out.dst = bytes;
    const char *problem = NULL;
    while (!problem && !out.pos && (!z->is_past_header || z->is_in_block || z->blocks_left))
        problem = read_part(z, &out);
    *size = out.pos;
    return problem;
}

static void release(struct trace_text *text) {
    ZSTD_freeDCtx(((struct tracez *)text)->zstd);
    free(text);
}

struct trace_text *tracez_open(FILE *file) {
    struct tracez *z = calloc(1, sizeof *z);
    if (!z || !(z->zstd = ZSTD_createDCtx())) {
        free(z);
        return NULL;
    }
    z->text = (struct trace_text){read_text, release, file};
    return &z->text;
}
