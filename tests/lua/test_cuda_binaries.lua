local binaries = require "binaries"
local core = require "gpux.core"
local fatbin = require "gpux.cuda.fatbin"
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"
local names = require "gpux.cuda.names"
local read_elf = require "gpux.exec.elf"

local T = {}

function T.test_zstd_gives_back_what_it_took()
  for _, text in ipairs { "", "x", ("0123456789"):rep(300000), ("\0"):rep(1 << 20) } do
    local packed = core.compress(text)
    lu.assertEquals(packed:sub(1, 4), "\x28\xB5\x2F\xFD")
    lu.assertTrue(#packed < 1000)
    lu.assertTrue(core.decompress("zstd", packed, #text) == text)
    lu.assertEquals({ core.decompress("zstd", packed, #text + 1) }, { nil, "it is shorter than stated" })
    lu.assertNil(core.decompress("zstd", packed, #text - 1))
    lu.assertNil(core.decompress("zstd", packed, math.maxinteger))
    lu.assertNil(core.decompress("zstd", packed:sub(1, -2), #text))
  end
end

-- Two literals, a match of 4 + 10 bytes from 2 back, and five literals
local LZ4_BLOCK = "\x2Aab\2\0\x50cdefg"

function T.test_lz4_blocks_need_their_exact_size()
  lu.assertEquals(core.decompress("lz4", LZ4_BLOCK, 21), ("ab"):rep(8) .. "cdefg")
  for _, size in ipairs { -1, 0, 20, 22, 1 << 30, 1 << 40 } do
    lu.assertNil(core.decompress("lz4", LZ4_BLOCK, size))
  end
end

local image, fat = binaries.image, binaries.fat

---"80" is PTX and "sm_80" machine code; either may end in a or f.
local function fat_of(targets)
  local images = {}
  for code, number, suffix in targets:gmatch "([sm_]*)(%d+)(%a?)" do
    local flags = ({ a = 0x100000, f = 0x200000 })[suffix]
    images[#images + 1] = image(code == "" and 1 or 2, tonumber(number), ".version " .. number .. suffix, flags)
  end
  return fat(table.unpack(images))
end

function T.test_the_image_is_the_one_that_a_driver_takes()
  for targets, by_device in pairs {
    ["75 100 86 80"] = { [75] = "75", [80] = "80", [89] = "86", [90] = "86", [100] = "100", [120] = "100" },
    ["90 90a 80"] = { [89] = "80", [90] = "90a", [100] = "90" },
    ["80 90a"] = { [100] = "80" },
    ["90 100f 100a"] = { [100] = "100a", [103] = "100f", [120] = "90" },
    ["sm_80 80 86"] = { [86] = "80", [89] = "80", [90] = "86" },
    ["sm_90 90a 90"] = { [90] = "90" },
    ["sm_86 75 80"] = { [80] = "80", [86] = "80" },
  } do
    for device, expected in pairs(by_device) do
      lu.assertEquals(fatbin.ptx(fat_of(targets), device), ".version " .. expected, targets .. " on " .. device)
    end
  end
end

function T.test_where_no_ptx_suits_the_nearest_is_taken()
  lu.assertEquals(fatbin.ptx(fat_of "90 sm_75 75 80" .. fat_of "70", 70), ".version 75")
  lu.assertEquals(fatbin.ptx(fat_of "90a 90", 80), ".version 90")
  lu.assertStrContains(select(2, fatbin.ptx(fat_of "sm_80", 80)), "it has no PTX")
  local text, said = fatbin.ptx(fat_of "sm_80 sm_90 90", 80)
  lu.assertEquals(text, ".version 90")
  lu.assertStrContains(said, "add -gencode arch=compute_80,code=compute_80")
end

function T.test_ptx_that_cannot_be_the_machine_codes_source_is_named()
  lu.assertStrContains(select(2, fatbin.ptx(fat_of "75 sm_80", 86)), "sm_80 has no PTX, so that for compute_75 runs")
  lu.assertStrContains(select(2, fatbin.ptx(fat_of "80 sm_90a", 90)), "arch=compute_90a,code=compute_90a")
  lu.assertStrContains(select(2, fatbin.ptx(fat_of "sm_75 sm_80 sm_90", 80)), "arch=compute_80,code=compute_80")
  lu.assertEquals({ fatbin.ptx(fat_of "80 sm_86", 86) }, { ".version 80" })
end

function T.test_ptxas_options_come_with_the_ptx()
  local function attached(options, ...)
    local text, reason = fatbin.ptx(fat(image(1, 80, ".version 8", nil, nil, options), ...), 80)
    return text and text:match "// ptxas (.*)\n" or reason
  end
  for _, options in ipairs { "-dlcm=cg", "-dlcm cg", "--def-load-cache cg -v -o x", "-dlcm=ca  --def-load-cache=cg" } do
    lu.assertEquals(attached(options), "--def-load-cache=cg")
  end
  lu.assertEquals(attached "-O0 --fmad false -maxrregcount=32 ", "--fmad=false --maxrregcount=32 --opt-level=0")
  lu.assertNil(attached "-v -dlcm=$(x)")

  local inner = helpers.write("inner options", "-dscm=wt\n-flcm=ca\n")
  local outer, last = helpers.write("outer", ('-optf "%s"'):format(inner)), helpers.write("last", "-flcm cg")
  lu.assertEquals(attached(("--options-file %s,%s"):format(outer, last)), "--def-store-cache=wt --force-load-cache=cg")
  lu.assertStrContains(attached "-optf=gone", "options file gone")
  local noted = image(2, 80, "\x7FELF\0-O 2 -arch sm_80 -dlcm cg -m 64 \0")
  lu.assertEquals(attached("-optf=" .. last, noted), "--def-load-cache=cg --opt-level=2")
  helpers.write("last", "-optf=" .. last)
  lu.assertStrContains(attached("-optf=" .. last), "options file")
end

function T.test_damage_gives_a_reason_and_never_an_error()
  local whole = fat(image(2, 75, "\x7FELF"), image(1, 75, core.compress ".version 9.0\0", 0x8000, 13))
  lu.assertEquals(fatbin.ptx(whole, 75), ".version 9.0")
  lu.assertStrContains(select(2, fatbin.ptx(fat(image(1, 75, "\0.version 9.0")), 75)), "it is no text")
  for at = 1, #whole do
    lu.assertIsString(select(2, fatbin.ptx(whole:sub(1, at - 1), 75)))
    for _, byte in ipairs { "\0", "\1", "\x7F", "\xFF" } do
      local text, reason = fatbin.ptx(whole:sub(1, at - 1) .. byte .. whole:sub(at + 1), 75)
      lu.assertIsString(text or reason)
    end
  end
end

function T.test_only_a_sound_header_leads_to_more_reading()
  local negative = fat():sub(1, 8) .. ("<i8"):pack(-20)
  for start, reason in pairs { [negative] = "cut short", [("x"):rep(16)] = "no fat binary" } do
    local _, given = fatbin.fetch_ptx(function(wanted)
      lu.assertEquals(wanted, 16)
      return start
    end, 75)
    lu.assertStrContains(given, reason)
  end
end

function T.test_an_elf_file_cannot_multiply_its_own_bytes()
  local function read(bytes)
    return read_elf(helpers.write("program", bytes))
  end
  local elf = read(binaries.program("libcuda.so.1", "cuInit"))
  lu.assertEquals(
    { elf.libraries, elf.imports, elf.sections[".nvFatBinSegment"] },
    { { "libcuda.so.1" }, { "cuInit" }, true }
  )
  local symbols = { type = 11, bytes = ("<I4BBI2i8i8"):pack(0, 0x12, 0, 0, 0, 0) }
  lu.assertEquals(read(binaries.elf(("x"):rep(9999) .. "\0", { symbols, symbols })).imports, { ("x"):rep(256) })
  lu.assertNil(read(binaries.elf("\0", { { type = 11, size = -1 } })))
end

function T.test_what_nvcc_packs_is_read()
  helpers.skip_without "nvcc"
  helpers.write("packed.cu", 'extern "C" __global__ void packed(int *p) { *p = __CUDA_ARCH__; }')
  local command = "nvcc -fatbin -maxrregcount=40 -gencode arch=compute_80,code=[sm_80,compute_80] packed.cu "
  local texts = {}
  for i, flags in ipairs { "-Xfatbin -compress=false", "-Xfatbin -compress-all" } do
    lu.assertEquals(helpers.shell(command .. flags), 0)
    texts[i] = fatbin.ptx(files.read(helpers.scratch .. "/packed.fatbin"), 80)
  end
  lu.assertStrContains(texts[1], ", 800;")
  lu.assertStrContains(texts[1], "--maxrregcount=40")
  lu.assertEquals(texts[2], texts[1])
end

function T.test_names_read_as_in_the_source()
  local scale = "_ZN4blas5scaleIfLi4EEEvPT_i"
  lu.assertEquals(names.demangle(scale), "blas::scale<float, 4>(float*, int)")
  lu.assertEquals(names.short(scale), "blas::scale<float, 4>")
  lu.assertEquals(names.short "_ZN12_GLOBAL__N_15applyEPFviE", "apply")
  for _, symbol in ipairs { "f", "saxpy", "_Z", "_Z99short" } do
    lu.assertEquals(names.demangle(symbol), symbol)
  end
  lu.assertStrMatches(names.short("_ZN3cub4SortI" .. ("Pf"):rep(2000) .. "EEvv"), "cub::Sort<.*>")
end

local function doubled(times) -- f(A<int, int>, A<that, that>, ...)
  local symbol = "_Z1f1AIiiE"
  for i = 1, times do
    local latest = ("S%s_"):format(("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"):sub(i, i))
    symbol = ("%sS_I%s%sE"):format(symbol, latest, latest)
  end
  return symbol
end

function T.test_many_names_share_a_process_or_do_without()
  local real, calls = core.demangle_apart, 0
  local _ <close> = setmetatable({}, {
    __close = function()
      core.demangle_apart = real
    end,
  })
  function core.demangle_apart(...)
    calls = calls + 1
    return calls <= 2 and real(...)
  end
  local symbols = { "_Z1aIJiEEvDpT_", "_Z1bIJiEEvDpT_", doubled(35), "_Z1cIJiEEvDpT_", "_Z1dIJiEEvDpT_" }
  lu.assertEquals(names.demangle_all(symbols), { "a<int>(int)", "b<int>(int)", "f(...)", "c<int>(int)", "d<int>(int)" })
  lu.assertEquals(calls, 2)
  lu.assertEquals(names.demangle "_Z1eIJiEEvDpT_", "e<int>(int)")
end

function T.test_a_name_that_would_never_end_is_outlined()
  lu.assertEquals(names.demangle(doubled(1)), "f(A<int, int>, A<A<int, int>, A<int, int> >)")
  lu.assertEquals(select(2, names.demangle(doubled(9)):gsub("int", "")), (1 << 11) - 2)
  lu.assertEquals(names.demangle(doubled(36)), "f(...)")
  lu.assertEquals(names.demangle "_Z4eachIJifEEvDpT_", "each<int, float>(int, float)")
  lu.assertEquals(
    names.demangle("_Z4eachIJ" .. ("i"):rep(40) .. "EEv" .. ("DpPFT_"):rep(12) .. "v" .. ("E"):rep(12)),
    "each<...>(...)"
  )
end

return T
