-- What the pages' examples need, by page. `prepare` fills the page's scratch folder with stand-ins for the
-- reader's own files, and `further` is a command that tries a block which no command of the page does.
--
-- A rule is for the examples that have its text. It says what they `needs`, or what the text `becomes`, or
-- with neither that they are skipped; `because` gives the reason.
local files = require "gpux.base.files"
local helpers = require "helpers"
local tables = require "gpux.base.tables"
local traces = require "traces"

local build = files.absolute(arg[-1]):match "^(.*)/"

local NVCC = { what = "nvcc", test = "command -v nvcc" }
-- Never a cluster that people share.
local SLURM = { what = "the cluster of .ci/slurm", test = 'grep -qx ClusterName=gpux "$SLURM_CONF"' }
local FULL_BUILD = {
  what = "a build of every target",
  test = ("cd %s/bindings/install && ls libgpux.so core.so gpux.1"):format(files.shell_quote(build)),
}
local STOCK_LUA = { what = "lua5.4", test = "command -v lua5.4" }
local PKG_CONFIG = { what = "pkg-config", test = "command -v pkg-config" }

local function copy(from, to)
  files.write(to, files.read(files.home .. "/" .. from))
end

local function write_program(folder)
  copy("tests/docs/saxpy.cu", folder .. "/saxpy.cu")
end

local function write_study(folder)
  files.write(
    folder .. "/study.lua",
    [[require("gpux").sweep { name = "width", arch = { sms = 1 }, vary = { ["sm.warp_size"] = { 32, 64 } },
  workloads = require("gpux").workload("vecadd"):with { n = 256 } }]]
  )
end

local function write_traces(folder)
  local kernel = { traces.warp(4, { "R1 = LDG.E R2", at = traces.GLOBAL }, "R4 = FADD R1 R1"), blocks = 2 }
  for _, name in ipairs { "bfs", "lud" } do
    traces.folder(files.way_between(helpers.scratch, folder) .. "/" .. name, { kernel, kernel, kernel, kernel })
  end
end

---Invented rows, to give the commands something to read.
local function write_measurements(folder, gpus)
  local latency = { "gpu,footprint_kib,lines_128b,hops,latency_median_cycles\n" }
  local stream = { "gpu,kernel,bytes_per_element,block_threads,blocks_per_sm,threads_per_sm,bandwidth_gb_s\n" }
  for _, gpu in ipairs(gpus) do
    for kib = 2, 8, 2 do
      latency[#latency + 1] = ("%s,%d,%d,1000000,35\n"):format(gpu, kib, 8 * kib)
    end
    stream[#stream + 1] = gpu .. ",init,8,32,1,32,100\n"
  end
  files.make_folder(folder)
  files.write(folder .. "/latency.csv", table.concat(latency))
  files.write(folder .. "/stream.csv", table.concat(stream))
end

---CMake's own script for installing this build, with its list of installed files kept in the folder.
local function write_install_script(folder)
  local script = files.read(build .. "/cmake_install.cmake")
  local own = script:gsub('file%(WRITE "[^"]*/%${CMAKE_INSTALL_MANIFEST}"', 'file(WRITE "manifest.txt"')
  assert(own ~= script, "this CMake's install script would write into the build")
  files.write(folder .. "/build/cmake_install.cmake", own)
end

local function all_need(need, ...)
  return tables.map({ ... }, function(text)
    return { text, needs = need }
  end)
end

local RUN_BY_CI = ".ci/run does this itself"

return {
  README = {
    prepare = function(folder)
      write_program(folder)
      write_traces(folder)
    end,
    { "tests/run", because = RUN_BY_CI },
    { "saxpy", needs = NVCC },
  },
  accuracy = {
    prepare = function(folder)
      write_measurements(folder .. "/measured", { "a100", "l40" })
    end,
    { "applications.lua", needs = NVCC },
    { "applications.lua", becomes = "applications.lua --only '^crc32$'", because = "one case of 143" },
  },
  cuda = { { "gpux.cuda", needs = NVCC } },
  data = {
    prepare = function(folder)
      files.write(folder .. "/bcsstk17.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 4\n2 1 1\n")
      files.write(folder .. "/roadNet-CA.txt", "0 1\n1 2\n")
      files.write(folder .. "/ring.txt", "# FromNodeId ToNodeId\n10 20\n20 30\n30 10\n")
      files.write(folder .. "/a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4.0\n2 1 -1.5\n")
      files.write(folder .. "/x.bin", string.pack("<fff", 0.5, 1.5, 2.5))
    end,
  },
  estimates = {
    { "--power", needs = NVCC },
    { "--power", becomes = "--power --only crc32", because = "one kernel of 33" },
  },
  install = {
    prepare = write_install_script,
    { "cmake --build", because = RUN_BY_CI },
    { "lua5.4", needs = STOCK_LUA },
    { "idle", needs = PKG_CONFIG },
    table.unpack(all_need(FULL_BUILD, ".local", "lua5.4", "idle")),
  },
  kernels = {
    prepare = function(folder)
      copy("tests/kernels/vecadd.ptx", folder .. "/vecadd.ptx")
    end,
  },
  measuring = {
    prepare = function(folder)
      write_measurements(folder .. "/mine", { "my_gpu" })
    end,
    { "./measure my_gpu", because = "it measures a real GPU" },
    table.unpack(all_need(NVCC, "nvcc", "./measure slice")),
  },
  papers = {
    { "ccws.lua  ", becomes = "ccws.lua quick  ", because = "the whole study takes half a minute" },
  },
  performance = {
    { "speed.lua", becomes = "speed.lua histogram", because = "one kernel of eleven" },
    { "modes.lua", becomes = "modes.lua start", because = "one part of five" },
    { "tests/bench/sweep.lua", becomes = "--shard 1/500 tests/bench/sweep.lua", because = "20 points of 10,000" },
  },
  policies = {
    further = ("lib=%s/bindings/install &&"):format(files.shell_quote(build))
      .. ' cc -Wall -Werror -Iengine second_oldest.c tests/docs/try_policy.c -L"$lib" -lgpux &&'
      .. ' LD_LIBRARY_PATH="$lib" ./a.out',
    { "try_policy.c", needs = FULL_BUILD },
  },
  programs = { prepare = write_program, { "saxpy", needs = NVCC } },
  reproducing = { prepare = write_study },
  sampling = {
    { "bench/sampling.lua", becomes = "bench/sampling.lua fma_chain", because = "one kernel of many" },
  },
  studies = {
    prepare = write_study,
    { "--slurm", needs = SLURM },
    { "$TASK", becomes = "1", because = "one task stands for the batch system" },
  },
  testing = {
    { "cmake -S", because = RUN_BY_CI },
    { "tests/fuzz/run", because = "fuzzing takes minutes" },
  },
  traces = { prepare = write_traces },
}
