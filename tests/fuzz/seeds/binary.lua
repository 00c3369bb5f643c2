local binaries = require "binaries"
local core = require "gpux.core"
local files = require "gpux.base.files"
local toolkit = require "gpux.cuda.toolkit"

local PTX, LZ4, ZSTD = ".version 9.0\n.target sm_75\n", 0x2000, 0x8000
local CUBIN = files.read(files.home .. "/tests/cuda/typed.cubin")
local image, fat = binaries.image, binaries.fat

local seeds = {
  words = { "S_", "S0_", "T_", "Dp", "IJ", "EE", "cv", "sr", "DT", "_GLOBAL__N", "const ", "unsigned", "size_t" },
  binaries.program("libcudart.so.12", "cudaMalloc"),
  binaries.program("libcudart.so.10.2", "cudaMalloc"),
  binaries.program("libcuda.so.1", "cuInit"),
  binaries.program("libcublas.so.12", "cublasCreate"),
  fat(image(2, 75, "\x7FELF"), image(1, 100, PTX), image(1, 80, PTX, 0x100000)),
  fat(image(2, 80, binaries.cubin "-arch sm_80 -dlcm cg"), image(1, 80, PTX, nil, nil, "-optf=gone")),
  CUBIN,
  fat(image(2, 90, CUBIN)),
  fat(image(2, 90, core.compress(CUBIN), ZSTD, #CUBIN), image(1, 80, PTX)),
  fat(image(1, 75, core.compress(PTX), ZSTD, #PTX)),
  fat(image(1, 75, "\x8A.version\2\0\x50 9.0\n", LZ4, 27)),
  "_ZN4blas5scaleIfLj4EEEvPT_\nvoid blas::scale<float, 4u>(float *__restrict__)",
  "_Z4copyPKfPfj\ncopy(const float *, float *, unsigned)",
  "_ZN12_GLOBAL__N_15applyEPFviE",
  "_Z4eachIJifEEvDpT_",
  "_Z1f1AIiiES_IS0_S0_E",
  "_Z3sumIiEDTplfp_fp_ET_",
  "plain",
}

local nvcc = toolkit.find "nvcc"
for _, packing in ipairs(nvcc and { "-compress=false", "-compress-all" } or {}) do
  local scratch <close> = require "gpux.base.scratch"()
  local source, output = scratch.folder .. "/k.ptx", scratch.folder .. "/k.fatbin"
  files.write(source, files.read(files.home .. "/tests/kernels/vecadd.ptx"))
  local flags = "-gencode=arch=compute_80,code=compute_80"
  if toolkit.run { nvcc, "-fatbin", flags, "-maxrregcount=40", "-Xfatbin", packing, source, "-o", output } == 0 then
    table.insert(seeds, files.read(output))
  end
end

return seeds
