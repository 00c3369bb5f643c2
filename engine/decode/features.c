/* Whole features of PTX that the engine leaves out. A kernel that uses one is told which. */
#include "decode/decoder.h"

static const struct {
    const char *names, *suffixes, *reason;
} features[] = {{"tex tld4 txq istypep", NULL, "textures are not simulated"},
                {"suld sust sured suq", NULL, "surfaces are not simulated"},
                {"cp", "tensor reduce multicast::cluster", TMA},
                {"tensormap", NULL, TMA},
                {"prefetch", "tensormap", TMA},
                {"fence", "tensormap::generic", TMA},
                {"wgmma", NULL, "warpgroup matrix products, wgmma, are not simulated"},
                {"tcgen05", NULL, "tensor memory and its products, tcgen05, are not simulated"},
                {"mma", "sp sp::ordered_metadata", "sparse matrices are not simulated"},
                {"multimem", NULL, "multicast memory is not simulated"}};

static bool launches_from_device(const struct decoder *d) {
    static const char *const prefixes[] = {"cudaLaunchDevice", "cudaGetParameterBuffer",
                                           "__cudaCDP"};
    for (struct reader in = d->in; in.token->kind != TOKEN_END && !reader_sees(&in, ";");
         in.token++)
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            if (strncmp(in.token->text, prefixes[i], strlen(prefixes[i])) == 0)
                return true;
    return false;
}

void refuse_features(const struct decoder *d) {
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (is_named(d, features[i].names) &&
            (!features[i].suffixes || has(d, features[i].suffixes)))
            unsupported(d, features[i].reason);
    if (is_named(d, "call") && launches_from_device(d))
        unsupported(d, "dynamic parallelism is not simulated");
}
