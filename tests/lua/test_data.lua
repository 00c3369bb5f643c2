-- Arrays, graphs and matrices from users' files.
local Entries = require "gpux.data.entries"
local Project = require "project"
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function npy(descr, shape, bytes, order)
  local header = ("{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n"):format(descr, order or "False", shape)
  return "\x93NUMPY\1\0" .. string.pack("<s2", header) .. bytes
end

local function list_of(element, bytes, name)
  local gpu <close> = gpux.device(helpers.small)
  return gpu:array(element, helpers.write(name or "a.npy", bytes)):list()
end

function T.test_npy_files_of_each_type_and_order()
  for descr, code in pairs { i1 = "i1", u1 = "I1", i2 = "i2", u4 = "I4", i8 = "i8", u8 = "I8", f4 = "f", f8 = "d" } do
    for _, order in ipairs { "<", ">" } do
      local file = npy(("'%s%s'"):format(order, descr), "(3,)", string.pack(order .. code:rep(3), 1, 2, 100))
      lu.assertEquals({ list_of("i32", file), list_of("f64", file) }, { { 1, 2, 100 }, { 1, 2, 100 } })
    end
  end
  lu.assertEquals(list_of("f32", npy("'<f2'", "()", "\0\x3E")), { 1.5 })
  lu.assertEquals(list_of("u8", npy("'|b1'", "(2L,)", "\1\0")), { 1, 0 })
  lu.assertEquals(list_of("f64", npy("'<u8'", "(1,)", string.pack("<i8", math.mininteger))), { 2 ^ 63 })
  lu.assertEquals(list_of("u8", npy("'|u1'", "(0, 4)", "")), {})
  lu.assertEquals(list_of("u8", npy("'|u1'", "(2, 3)", "\1\4\2\5\3\6", "True")), { 1, 2, 3, 4, 5, 6 })
  lu.assertEquals(gpux.npy(helpers.scratch .. "/a.npy"), { type = "u8", shape = { 2, 3 }, length = 6 })
end

function T.test_raw_files_and_stated_lengths()
  local gpu <close> = gpux.device(helpers.small)
  local path = helpers.write("données brutes.bin", string.pack("<i2i2i2", 1, -2, 3):rep(100000))
  local array = gpu:host_array("i16", 300000, gpux.file(path))
  lu.assertEquals({ #array, array:get(1), array:get(1 << 18), array:get(299999) }, { 300000, -2, -2, 3 })
  helpers.fails_here(function()
    gpu:array("i16", 5, path) -- here
  end, "has 300000 values, and the array 5")
end

function T.test_bad_arrays_are_refused()
  for _, case in ipairs {
    { "", "not a .npy file" },
    { "\x93NUMPY", "header is not whole" },
    { "\x93NUMPY\2\0\xFF\xFF\xFF\xFF", "header is not whole" },
    { "\x93NUMPY\9\0", "version 9" },
    { npy("'<f4'", "3", ""), "lacks descr" },
    { npy("'<c8'", "(1,)", "12345678"), "holds '<c8'" },
    { npy("'|O'", "(1,)", ""), "holds '|O'" },
    { npy("[('a', '<i4')]", "(1,)", "1234"), "holds records" },
    { npy("'<i4'", "(2,)", "1234"), "needs 8 bytes, and it has 4" },
    { npy("'<i4'", "(4294967296, 4294967296)", ""), "is damaged" },
    { npy("'<i4'", "(0, 99999999999999999999)", ""), "a side past 2^63" },
    { npy("'<f4'", "(2,)", string.pack("<ff", 1, 0.5)), "element 1: an array of u64 cannot hold 0.5" },
    { npy("'<i8'", "(1,)", string.pack("<i8", -1)), "cannot hold -1" },
    { "PK\3\4", "unzip" },
    { "\1\2\3", "no whole number of u64", "a.bin" },
    { "1,2,3,4\n", "is text", "a.csv" },
  } do
    helpers.fails(function()
      list_of("u64", case[1], case[3])
    end, case[3] or "a.npy", case[2])
  end
  helpers.fails(function()
    gpux.npy(helpers.scratch)
  end, "is a directory")
end

local function market(kind, body)
  return "%%MatrixMarket matrix coordinate " .. kind .. "\n% a comment\n" .. body
end

local function matrix_of(text)
  local a = gpux.matrix(helpers.write("matrix", text))
  return { a.height, a.width, a.starts, a.columns, a.values }
end

local GENERAL = market("real general", "3 4 4\n3 4 1.5D+1\n1 2 -.5\n3 1 2\n1 2 2e0\n")
local SNAP = "# Directed graph\n# FromNodeId\tToNodeId\n7\t900\n900\t30\n7\t900\n30\t30\n5000000000\t7\n"

function T.test_matrix_market_kinds()
  lu.assertEquals(matrix_of(GENERAL), { 3, 4, { 0, 1, 1, 3 }, { 1, 0, 3 }, { 1.5, 2, 15 } })
  local lower = "2 2 2\n1 1 4\n2 1 3\n"
  lu.assertEquals(matrix_of(market("integer symmetric", lower)), { 2, 2, { 0, 2, 3 }, { 0, 1, 0 }, { 4, 3, 3 } })
  lu.assertEquals(matrix_of(market("REAL Skew-Symmetric", "2 2 1\n2 1 3\n"))[5], { -3, 3 })
  lu.assertEquals(matrix_of(market("pattern symmetric", "2 2 1\n2 1\n")), { 2, 2, { 0, 1, 2 }, { 1, 0 }, { 1, 1 } })
  local wide = market("real general", "1 20000000 1\n1 20000000 3\n")
  lu.assertEquals(matrix_of(wide), { 1, 20000000, { 0, 1 }, { 19999999 }, { 3 } })
  local graph = gpux.graph(helpers.write("g", market("complex hermitian", "2 2 1\n2 1 0 1\n")))
  lu.assertEquals(graph, { nodes = 2, starts = { 0, 1, 2 }, edges = { 1, 0 }, ids = { 1, 2 } })
end

function T.test_matrix_market_as_its_writers_spell_it()
  local function dense(kind, body)
    return matrix_of("%%MatrixMarket matrix array " .. kind .. "\n%\n" .. body)
  end
  local general = dense("real general", "2 3\n1\n0\n0\n4\n5 6\n")
  lu.assertEquals(general, { 2, 3, { 0, 2, 4 }, { 0, 2, 1, 2 }, { 1, 5, 4, 6 } })
  lu.assertEquals(dense("unsigned-integer symmetric", "2 2\n1\n2\n3\n")[5], { 1, 2, 2, 3 })
  lu.assertEquals(dense("real skew-symmetric", "3 3\n1\n2\n3\n")[5], { -1, -2, 1, -3, 2, 3 })
  lu.assertEquals(dense("real symmetric", "0 0\n"), { 0, 0, { 0 }, {}, {} })
  local vector = { 3, 1, { 0, 0, 1, 1 }, { 0 }, { 7 } }
  lu.assertEquals(matrix_of "%%MatrixMarket vector coordinate real general\n3 1\n2 7\n", vector)
  lu.assertEquals(matrix_of "% by hand\n%%MatrixMarket vector array real general\n3\n0\n7\n0\n", vector)
  lu.assertEquals(matrix_of(market("real general", "3 1 1\n\n%\n+2 1.0 7. % seven\n%\n")), vector)

  local spelt = { "0.15D+01", "-.5q0", "0.25-119", "Inf", "-Infinity", "1e999", "0" }
  local values = dense("real general", "1 7\n" .. table.concat(spelt, "\n"))[5]
  lu.assertEquals(values, { 1.5, -0.5, 0.25e-119, math.huge, -math.huge, math.huge })
  for _, word in ipairs { "nan", "NaN", "-nan(ind)" } do
    lu.assertIsNaN(matrix_of(market("real general", "1 1 1\n1 1 " .. word))[5][1])
  end
  local complex = gpux.matrix(helpers.write("c", market("complex Hermitian", "2 2 2\n1 1 4 0\n2 1 1 2\n")))
  lu.assertEquals({ complex.values, complex.imaginary }, { { 4, 1, 1 }, { 0, -2, 2 } })
end

function T.test_edge_lists()
  local expected = { nodes = 4, starts = { 0, 1, 2, 3, 4 }, edges = { 2, 1, 1, 0 }, ids = { 7, 30, 900, 5000000000 } }
  for _, text in ipairs {
    SNAP,
    SNAP:gsub("(%d)\n", "%1 0.5 1999\n") .. "",
    SNAP:gsub("(%d+)\t(%d+)", "%1.0 %2.000000e+00") .. "",
    "Target,Source\n,\n" .. SNAP:gsub("(%d+)\t(%d+)", "%2,%1"),
    "Target network 2020,\n,\nfrom,to\n" .. SNAP:gsub("\t", ","),
    "Roads\nto from\n" .. SNAP:gsub("(%d+)\t(%d+)", "%2 %1"),
    "id_1,id_2\n" .. SNAP:gsub("\t", ", "),
    '"from";"to"\n' .. SNAP:gsub("(%d+)\t(%d+)", '"%1";"%2";1,5'),
  } do
    lu.assertEquals(gpux.graph(helpers.write("g", text)), expected)
  end
  local both_ways = { 2, 3, 1, 2, 0, 1, 0 }
  lu.assertEquals(gpux.graph(helpers.write("g", SNAP), { undirected = true }).edges, both_ways)
  lu.assertEquals(gpux.graph(helpers.write("g", (SNAP:gsub("Directed", "Undirected")))).edges, both_ways)
end

function T.test_text_as_people_save_it()
  local changes = { { "\n", "\r\n" }, { "\n", "\r" }, { "^", "\u{FEFF}" }, { "\n", " \n\n\t" }, { "\n$", "" } }
  for _, text in ipairs { GENERAL, SNAP } do
    for _, change in ipairs(changes) do
      lu.assertEquals(matrix_of((text:gsub(change[1], change[2]))), matrix_of(text))
    end
  end
end

function T.test_bad_matrices_are_refused_at_their_line()
  for _, case in ipairs {
    { "", "has no edges" },
    { "\x1F\x8B\x08\0", "gunzip" },
    { "\xFF\xFE1\0 \0002\0", "UTF-16" },
    { "0 1\n2\n", ':2: got "2"' },
    { "0 1\n-1 2\n", ":2:" },
    { "0 1.5\n", ":1:" },
    { "1,5 2,5\n", ":1:" },
    { '2,"3,000"\n', ":1:" },
    { "2;3.000\n", ":1:" },
    { "1,2\n#REF!,3\n", ":2:" },
    { "p sp 3 2\n", ":1:" },
    { "0 1\nfrom to\n", ":2:" },
    { "ann 1\n1 2\n", ":1:" },
    { "ann bo\nbo cy\ncy ann\n", ":3:" },
    { "0 99999999999999999999\n", "2^63" },
    { "%%MatrixMarket matrix array pattern general\n", ":1:" },
    { "%%MatrixMarket matrix array real general\n2 2\n1 2 3\n", "after 3 of its 4" },
    { "%%MatrixMarket matrix array real symmetric\n2 2\n1 2 2 3\n", "more entries than the 3" },
    { market("real upper", ""), ":1:" },
    { market("real general", ""), "ends before" },
    { market("real general", "2 2\n"), ":3:" },
    { market("real general", "2 2 99999999999999999999\n"), "the limit is 268435456" },
    { market("real general", "16777217 1 262144\n"), "or else 64 an entry" },
    { market("real general", "268435456 1 268435456\n1 1 1\n"), "after 1 of its 268435456" },
    { market("real symmetric", "2 3 0\n"), "must be square" },
    { market("real general", "2 2 2\n1 1 1\n"), "after 1 of its 2" },
    { market("real general", "2 2 1\n1 1 1\n2 2 1\n"), ":5: there are more" },
    { market("real general", "2 2 1\n0 1 1\n"), "a row from 1 to 2" },
    { market("real general", "2 2 1\n1 3 1\n"), ":4:" },
    { market("real general", "2 2 1\n1 1\n"), ":4:" },
    { market("real general", "2 2 1\n1 1 1,5\n"), "and a number" },
    { market("real symmetric", "2 2 2\n2 1 1\n1 2 1\n"), ":5: a symmetric matrix lists one side" },
  } do
    helpers.fails(function()
      matrix_of(case[1])
    end, "/matrix", case[2])
  end
end

function T.test_entries_in_any_order_are_sorted_and_summed()
  local plain, expected = {}, {}
  for i = 1, 400 do
    local row, column, value = i * i % 7 + 1, i * 31 % 23 + 1, (i % 9 - 4) / 8
    plain[i], expected[row * 100 + column] =
      ("%d %d %s\n"):format(row, column, value), (expected[row * 100 + column] or 0) + value
  end
  local text = market("real general", "7 23 400\n" .. table.concat(plain))
  local _, _, starts, columns, values = table.unpack(matrix_of(text))
  local got = {}
  for row = 1, 7 do
    for at = starts[row] + 1, starts[row + 1] do
      lu.assertTrue(at == starts[row] + 1 or columns[at - 1] < columns[at])
      got[row * 100 + columns[at] + 1] = values[at]
    end
  end
  lu.assertEquals(got, expected)
  lu.assertEquals(matrix_of((text:gsub("%.%d+", "%0D0"))), matrix_of(text)) -- Fortran's exponents
end

function T.test_entries_are_counted_after_mirroring()
  local most = Entries.MOST
  Entries.MOST = 3 -- the real limit would take minutes to reach
  local _, message = pcall(matrix_of, "# Undirected\n1 2\n2 3\n")
  Entries.MOST = most
  lu.assertStrContains(message, ":3: there are more than 3 entries")
end

function T.test_large_files_are_refused_without_being_read()
  for command, cause in pairs {
    ["truncate -s 1G large"] = "is binary",
    ["yes '1 2' | head -c 130M >large"] = "large needs more memory than the host gives",
  } do
    helpers.shell("rm -f large; " .. command)
    local _, _, errors = helpers.capped "run v100 spmv sms=1 workload.matrix=large"
    lu.assertStrContains(errors, cause)
  end
end

local function metrics_of(name, text, params)
  params = params or {}
  params[name == "bfs" and "graph" or "matrix"] = helpers.write("input", text)
  return gpux.run(helpers.small, gpux.workload(name):with(params)).metrics
end

function T.test_bfs_searches_a_file()
  lu.assertEquals(metrics_of("bfs", SNAP), { levels = 3, nodes = 4, edges = 4, reached = 3 })
  lu.assertEquals(metrics_of("bfs", SNAP, { source = 5000000000 }).levels, 4)
  lu.assertEquals(metrics_of("bfs", SNAP, { source = 30 }).reached, 1)
  lu.assertEquals(metrics_of("bfs", SNAP, { source = 30, undirected = true }).reached, 4)
  lu.assertEquals(metrics_of("bfs", "1 0\n").reached, 2)
  lu.assertEquals(metrics_of("bfs", market("pattern general", "2 2 0\n")).reached, 1)
  helpers.fails(function()
    metrics_of("bfs", SNAP, { source = 8 })
  end, "source: got 8", "from 7 to 5000000000")
  helpers.fails(function()
    metrics_of("bfs", GENERAL)
  end, "a graph must be square")
end

function T.test_spmv_multiplies_a_file()
  lu.assertEquals(metrics_of("spmv", GENERAL), { nonzeros = 3, flops = 6, rows = 3, columns = 4 })
  local inexact = market("real general", "2 4 4\n1 2 1e9\n1 3 0.1\n1 4 -333333333.3\n2 2 1e-44\n")
  lu.assertEquals(metrics_of("spmv", inexact).nonzeros, 4)
  helpers.fails(function()
    metrics_of("spmv", market("real general", "1 1 1\n1 1 1e39\n"))
  end, "row 1 is too large")
  for text, cause in pairs {
    [market("real general", "1 1 1\n1 1 nan\n")] = "row 1 has an infinity or a NaN",
    [market("complex general", "1 1 1\n1 1 1 2\n")] = "is complex",
    [market("real general", "0 0 0\n")] = "has no rows",
  } do
    helpers.fails(function()
      metrics_of("spmv", text)
    end, cause)
  end
end

function T.test_the_command_line_and_sweeps_follow_the_file()
  local project = Project.new [[
    local study = gpux.sweep { name = "g", arch = small, workloads = "bfs",
      vary = { ["workload.graph"] = { "é 1.txt", gpux.file "2.txt" } } }
    print(study.computed, study.rows[1].result.metrics.nodes, study.rows[2].result.metrics.nodes)]]
  project:write("é 1.txt", "0 1\n")
  project:write("2.txt", "0 1\n")
  lu.assertEquals(project:run(), "2\t2\t2")
  project:write("é 1.txt", "0 1\n1 2\n")
  lu.assertEquals(project:run(), "1\t3\t2")
  project:write("2.txt", "0 1\n2 3\n")
  lu.assertEquals(project:run(), "1\t3\t4")
  lu.assertStrContains(project:run "run v100 spmv sms=1 'workload.matrix=é 1.txt' --json", '"rows":3')
end

function T.test_text_and_other_formats_are_not_read_as_raw_numbers()
  for text, known in pairs {
    ["1.5 2.5 3.5\n"] = "text",
    ["1.0\n1.0\n"] = "text",
    ["3.14"] = "text",
    ["[1, 2, 3.5]\n"] = "text",
    ["nan inf\n"] = "text",
    ["nan\nnan\n"] = "text",
    ["1.5|2.5|"] = "text",
    ["\x80\4\x95\5\0\0\0\0\0\0\0K\1\x85\x94."] = "a Python pickle",
    ["größe in µm\r\n1,5\r\n"] = "text",
    ["gr\xF6\xDFe\n1.5\n2.5\n3.5\n4.5\n"] = "text",
    ["\xFF\xFE" .. ("1 2 3"):gsub(".", "%0\0")] = "text",
    ["MATLAB 5.0 MAT-file\0"] = "a MATLAB file",
    ["\x89HDF\r\n\x1A\n"] = "an HDF5 file",
  } do
    for _, element in ipairs { "f32", "i16", "u64" } do
      helpers.fails(function()
        list_of(element, text, "v.dat")
      end, ("v.dat looks like %s, not raw %s"):format(known, element))
    end
  end
  helpers.fails(function()
    list_of("u8", "1 2 3\n", "v.dat")
  end, "looks like text")
end

function T.test_raw_numbers_load_even_if_their_bytes_are_printable()
  lu.assertEquals(list_of("u8", "to be, or not\n", "v.dat"), { ("to be, or not\n"):byte(1, -1) })
  for hundredths = 1, 2000 do -- 0.7 is "333?", and 0.54 is "q=\n?"
    local bytes = string.pack("<f", hundredths / 100)
    if not bytes:find "[^%g%s]" then
      lu.assertEquals(list_of("f32", bytes:rep(8), "v.bin")[8], (string.unpack("<f", bytes)))
    end
  end
  lu.assertEquals(#list_of("f32", string.pack("<ff", 0.7, 0.9):rep(9), "v.bin"), 18)
  lu.assertEquals(list_of("i16", string.pack("<i2i2i2", 49, 32, 50), "v.bin"), { 49, 32, 50 })
end

function T.test_what_is_no_matrix_is_named()
  for text, name in pairs { [npy("'|u1'", "(1,)", "\1")] = "a .npy file", [("\0"):rep(257) .. "ustar"] = "tar xf" } do
    helpers.fails(function()
      matrix_of(text)
    end, name)
  end
  helpers.fails(function()
    gpux.run(helpers.small, gpux.workload("spmv"):with { matrix = 5 })
  end, "matrix: got 5, expected a file's path")
end

return T
