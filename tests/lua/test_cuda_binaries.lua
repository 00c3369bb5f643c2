local binaries = require "binaries"
local core = require "gpux.core"
local fatbin = require "gpux.cuda.fatbin"
local files = require "gpux.base.files"
local helpers = require "helpers"
local lu = require "luaunit"
local names = require "gpux.cuda.names"
local shim = require "gpux.exec.shim"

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

local function ptx_of(bytes, capability)
  return fatbin.ptx(function(size)
    return bytes:sub(1, size)
  end, capability)
end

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
      lu.assertEquals(ptx_of(fat_of(targets), device), ".version " .. expected, targets .. " on " .. device)
    end
  end
end

function T.test_where_no_ptx_suits_the_nearest_is_taken()
  lu.assertEquals(ptx_of(fat_of "90 sm_75 75 80" .. fat_of "70", 70), ".version 75")
  lu.assertEquals(ptx_of(fat_of "90a 90", 80), ".version 90")
  lu.assertStrContains(select(2, ptx_of(fat_of "sm_80", 80)), "it has no PTX, only machine code; add")
  lu.assertStrContains(select(2, ptx_of(fat_of "sm_100", 90)), "for sm_100, which gpux does not run; add")
  local text, said = ptx_of(fat_of "sm_80 sm_90 90", 80)
  lu.assertEquals(text, ".version 90")
  lu.assertStrContains(said, "add -gencode arch=compute_80,code=compute_80")
end

function T.test_ptx_that_cannot_be_the_machine_codes_source_is_named()
  lu.assertStrContains(select(2, ptx_of(fat_of "75 sm_80", 86)), "sm_80 has no PTX, so that for compute_75 runs")
  lu.assertStrContains(select(2, ptx_of(fat_of "80 sm_90a", 90)), "arch=compute_90a,code=compute_90a")
  lu.assertStrContains(select(2, ptx_of(fat_of "sm_75 sm_80 sm_90", 80)), "arch=compute_80,code=compute_80")
  lu.assertEquals({ ptx_of(fat_of "80 sm_86", 86) }, { ".version 80" })
end

function T.test_ptxas_options_come_with_the_ptx()
  local function attached(options, ...)
    local text, reason = ptx_of(fat(image(1, 80, ".version 8", nil, nil, options), ...), 80)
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
  local noted = image(2, 80, binaries.cubin("-O 2 -arch sm_80 -dlcm cg -m 64 ", "a string: -arch sm_80 -O0\0"))
  lu.assertEquals(attached("-optf=" .. last, noted), "--def-load-cache=cg --opt-level=2")
  helpers.write("last", "-optf=" .. last)
  lu.assertStrContains(attached("-optf=" .. last), "options file")
end

function T.test_damage_gives_a_reason_and_never_an_error()
  local whole = fat(image(2, 75, "\x7FELF"), image(1, 75, core.compress ".version 9.0\0", 0x8000, 13))
  lu.assertEquals(ptx_of(whole, 75), ".version 9.0")
  lu.assertStrContains(select(2, ptx_of(fat(image(1, 75, "\0.version 9.0")), 75)), "it is no text")
  for at = 1, #whole do
    lu.assertIsString(select(2, ptx_of(whole:sub(1, at - 1), 75)))
    for _, byte in ipairs { "\0", "\1", "\x7F", "\xFF" } do
      local text, reason = ptx_of(whole:sub(1, at - 1) .. byte .. whole:sub(at + 1), 75)
      lu.assertIsString(text or reason)
    end
  end
end

function T.test_only_a_sound_header_leads_to_more_reading()
  local negative = fat():sub(1, 8) .. ("<i8"):pack(-20)
  for start, reason in pairs { [negative] = "cut short", [("x"):rep(16)] = "no fat binary" } do
    local _, given = fatbin.ptx(function(wanted)
      lu.assertEquals(wanted, 16)
      return start
    end, 75)
    lu.assertStrContains(given, reason)
  end
end

function T.test_an_elf_file_cannot_multiply_its_own_bytes()
  local elf = core.elf(binaries.program("libcuda.so.1", "cuInit"))
  lu.assertEquals({ elf.libraries, elf.imports }, { { "libcuda.so.1" }, { "cuInit" } })
  lu.assertIsTable(elf.sections[".nvFatBinSegment"])
  local symbols = { type = 11, bytes = ("<I4BBI2i8i8"):pack(0, 0x12, 0, 0, 0, 0) }
  lu.assertEquals(core.elf(binaries.elf(("x"):rep(9999) .. "\0", { symbols, symbols })).imports, { ("x"):rep(256) })
  lu.assertNil(core.elf(binaries.elf("\0", { { type = 11, size = -1 } })))
end

function T.test_a_program_that_is_cut_short_or_damaged_is_refused()
  local whole = files.read(core.shim_folder .. "/libcuda.so.1")
  shim.check(helpers.write("binary", whole))
  shim.check(helpers.write("wrapper.sh", "#!/bin/sh\n"))
  local no_names = whole:sub(1, 62) .. "\xF0\x7F" .. whole:sub(65)
  for _, bytes in ipairs { whole:sub(1, 4), whole:sub(1, 63), whole:sub(1, #whole // 2), whole:sub(1, -2), no_names } do
    helpers.fails(function()
      shim.check(helpers.write("binary", bytes))
    end, "binary is cut short or damaged")
  end
end

function T.test_nvccs_cubin_has_the_options_of_a_file_that_is_gone()
  helpers.skip_without "nvcc"
  helpers.write("noted.cu", "__global__ void noted(int *p) { *p += 1; }")
  helpers.write("noted.txt", "-dlcm=cg")
  lu.assertEquals(helpers.shell "nvcc -fatbin -arch=sm_80 -Xptxas -optf=noted.txt noted.cu && rm noted.txt", 0)
  lu.assertStrContains(ptx_of(files.read(helpers.scratch .. "/noted.fatbin"), 80), "--def-load-cache=cg")
end

function T.test_what_nvcc_packs_is_read()
  helpers.skip_without "nvcc"
  helpers.write("packed.cu", 'extern "C" __global__ void packed(int *p) { *p = __CUDA_ARCH__; }')
  local command = "nvcc -fatbin -maxrregcount=40 -gencode arch=compute_80,code=[sm_80,compute_80] packed.cu "
  local texts = {}
  for i, flags in ipairs { "-Xfatbin -compress=false", "-Xfatbin -compress-all" } do
    lu.assertEquals(helpers.shell(command .. flags), 0)
    texts[i] = ptx_of(files.read(helpers.scratch .. "/packed.fatbin"), 80)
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
  local long = names.short("_ZN3cub4SortI" .. ("N5space8IteratorE"):rep(400) .. "EEvv")
  lu.assertEquals(long, "cub::Sort<" .. ("space::Iterator"):rep(400, ", ") .. ">")
end

local function doubled(times) -- f(A<int, int>, A<that, that>, ...)
  local symbol = "_Z1f1AIiiE"
  for i = 1, times do
    local latest = ("S%s_"):format(("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"):sub(i, i))
    symbol = ("%sS_I%s%sE"):format(symbol, latest, latest)
  end
  return symbol
end

function T.test_a_name_may_be_far_longer_than_its_symbol()
  lu.assertEquals(names.demangle(doubled(1)), "f(A<int, int>, A<A<int, int>, A<int, int> >)")
  lu.assertEquals(select(2, names.demangle(doubled(13)):gsub("int", "")), (1 << 15) - 2)
  lu.assertEquals(names.demangle "_Z4eachIJifEEvDpT_", "each<int, float>(int, float)")
end

function T.test_a_damaged_or_endless_name_stays_a_symbol()
  for _, symbol in ipairs {
    "_Z3cumIiEDTsrplfjDp_fp_E?_",
    doubled(36),
    "_Z4eachIJ" .. ("i"):rep(40) .. "EEv" .. ("DpPFT_"):rep(12) .. "v" .. ("E"):rep(12),
    doubled(34):gsub("_Z1f", "%0DpPFv") .. "E", -- these two would work for ever, and print nothing
    "_ZN1A" .. ("cvT_IN1A"):rep(40) .. "cvi" .. ("EE"):rep(40) .. "Ev",
    "_Z1f" .. ("P"):rep(8187) .. "i", -- and these would overflow the stack
    "_Z1f" .. ("P"):rep(1 << 20) .. "i",
    "_Z1fIiEv" .. ("PFv" .. ("1AIRT_E"):rep(100) .. "E"):rep(11),
  } do
    lu.assertTrue(names.demangle(symbol) == symbol, symbol:sub(1, 40))
  end
end

return T
