-- An edge list's heading and comments decide its columns and its direction.
local gpux = require "gpux"
local helpers = require "helpers"
local lu = require "luaunit"

local T = {}

local function edges_of(text, options)
  local graph, edges = gpux.graph(helpers.write("edges", text), options), {}
  for node, id in ipairs(graph.ids) do
    for at = graph.starts[node] + 1, graph.starts[node + 1] do
      edges[#edges + 1] = id .. ">" .. graph.ids[graph.edges[at] + 1]
    end
  end
  return table.concat(edges, " ")
end

---The ring 10 to 50, in rows where S and T stand for its nodes, and N and M count from 0 and 1.
local function ring(top, row)
  for i, source in ipairs { 10, 20, 30, 40, 50 } do
    top = top .. row:gsub("%u", { S = source, T = source % 50 + 10, N = i - 1, M = i }) .. "\n"
  end
  return top
end

function T.test_the_heading_names_the_columns()
  for _, case in ipairs {
    { "id,source,target\n", "M,S,T" },
    { "timestamp;Src;Dst\n", "100N;S;T" },
    { "source,weight,target\n", "S,1,T" },
    { "ToNodeId\tFromNodeId\n", "T\tS" },
    { "start,end,source_id,target_id\n", "1,2,S,T" },
    { "label,u,v\n", '"a, ""b""",S,T' },
    { "label\tnode 1\tnode 2\n", "\tS\tT" },
    { "weight|buyer|seller\n", "5|S|T" },
    { "friend,source\n", "T,S" },
    { "YEAR,DEST_AIRPORT_ID,ORIGIN_AIRPORT_ID\n", "2020,T,S" },
    { "cited_paper_id,citing_paper_id\n", "T,S" },
    { "callee,caller\n", "T,S" },
    { "trip_id,start_station_id,end_station_id,start_time,end_time\n", "M,S,T,1,2" },
    { "creationDate|Person1Id|Person2Id\n", "7|S|T" },
    { "source,target,source_id,target_id\n", "a,b,S,T" },
    { ",u,i,ts,label,idx\n", "N,S,T,1,0,M" },
    { "Edges from A to B\nExported 2024-01-05\n\nid,from,to\n", "M,S,T\nid,from,to" },
    { "Roads\n", "S T" },
    { "A graph of 5 nodes and 5 edges\nlabel,from,to\n", "a b,S,T" },
    { ",source,target\n", "N,S,T" }, -- pandas
    { "\tsource\ttarget\n", "N\tS\tT" },
    { "   source  target\n", "N   S   T" },
    { ",Unnamed: 0,a,b\n", "N,N,S,T" },
    { ",0,1\n", "N,S,T" },
    { '"","from","to"\n', '"M",S,T' }, -- R
    { '"";"V1";"V2";"V3"\n', '"M";S;T;1,5' },
    { '"from" "to"\n', '"M" S T' },
    { "from\tto\tw\n", "M\tS\tT\t2" },
    { "", '"M" S T' },
    { "from to\n", "S T 0.5" },
    { "", "S T {'weight': 2}" }, -- networkx
    { "", "S T {'weight': 2, 'cost': 3}" },
    { "", "S T 1.5" },
    { "# target source\n", "T S" }, -- NumPy
    { "# columns: time src dst\n", "7 S T" },
    { "# Type: small road network\n", "S T 1 2" },
    { "# from user to item\n", "S T 1 2" },
    { "% asym positive\n% 3 3 3\n", "S T 1" }, -- KONECT
  } do
    lu.assertEquals(edges_of(ring(case[1], case[2])), "10>20 20>30 30>40 40>50 50>10", case[1])
  end
  lu.assertEquals(edges_of "1 2 5\n2 3 7\n3 4 1\n4 5 9\n5 1 2\n", "1>2 2>3 3>4 4>5 5>1")
  lu.assertEquals(edges_of "0 1\n1 2\n", "0>1 1>2")
end

function T.test_the_marks_give_the_direction()
  for top, is_undirected in pairs {
    ["# Directed graph (each unordered pair of nodes is saved once): a.txt\n"] = false,
    ["# Directed graph\n# made from an undirected one\n"] = false,
    ["# Undirected graph: a.txt\n# Nodes: 2 Edges: 1\n# FromNodeId\tToNodeId\n"] = true,
    ["# This graph is undirected\n"] = true,
    ["# directed: false\n"] = true,
    ["# is_directed: False\n"] = true,
    ["# Un-directed\n"] = true,
    ["# Symmetric graph\n"] = true,
    ["# symmetric: no\n"] = false,
    ["% sym unweighted\n"] = true,
    ["% asym unweighted\n"] = false,
    ["# Bipartite graph\n"] = false,
  } do
    lu.assertEquals(edges_of(top .. "1 2\n"), is_undirected and "1>2 2>1" or "1>2", top)
  end
  local gephi = "Source,Target,Type,Id,Label,Weight\n1,2,Directed,0,,1.0\n2,3,Undirected,1,,1.0\n"
  lu.assertEquals(edges_of(gephi), "1>2 2>3 3>2")
  lu.assertEquals(edges_of "from,to,edge_type\n1,2,Directed\n2,3,Undirected\n", "1>2 2>3 3>2")
  lu.assertEquals(edges_of "link_id,from_node_id,to_node_id,directed\n1,1,2,TRUE\n2,2,3,FALSE\n", "1>2 2>3 3>2")
end

function T.test_the_sides_of_a_bipartite_graph_stay_apart()
  local text = "% bip unweighted\n% 3 2 3\n1 1\n1 3\n2 2\n"
  lu.assertEquals(edges_of(text), "1>3 1>5 2>4 3>1 4>2 5>1")
  local a = gpux.matrix(helpers.write("edges", text))
  lu.assertEquals({ a.height, a.width, a.starts, a.columns }, { 2, 3, { 0, 2, 3 }, { 0, 2, 1 } })
end

function T.test_what_is_ambiguous_is_refused_and_a_heading_settles_it()
  for text, cause in pairs {
    [ring("", "N,S,T,0.5")] = "its first column could number the rows",
    ["2,10,20\n0,20,30\n1,10,30\n3,30,10\n4,30,20\n"] = "its first column could number the rows",
    [ring("# time user friend\n", "7 S T")] = "its last comment could be a heading",
    [ring("buyer,seller,src_port,dst_port\n", "S,T,80,80")] = "does not say which two columns",
    ["3 4\n1 2\n2 3\n"] = "could count the nodes and edges",
    [ring("rank,buyer,seller\n", "5,S,T")] = "does not say which two columns",
    [ring("source,target,from\n", "S,T,1")] = "source and from name the same end",
    [ring("from to\n", "S T 1")] = "one name short",
    [ring("0,1\n", "S,T")] = "pandas' names for the columns",
    ["0,1\n0,2\n1,2\n"] = "pandas' names for the columns",
    ["0,1,2\n0,2,5\n1,2,5\n2,3,5\n2,0,5\n"] = "pandas' names for the columns",
    ["1 0 2.5\n0 3 0\n4 0 5.5\n"] = "3 columns of numbers could be a dense matrix",
    ["1 0 2 4\n0 3 0 1\n"] = "4 columns of numbers could be a dense matrix",
    ["3 2\n1 2\n2 3\n"] = "could count the nodes and edges",
    ["3 3 4\n1 2 5\n1 3 5\n2 3 5\n3 1 5\n"] = "could count the nodes and edges",
    ["1 2 3 4\n2 3\n3 1 4\n"] = "as in an adjacency list",
    ["1,0,2\n0,3,0\n4,0,5\n"] = "3 columns of numbers could be a dense matrix",
    ["1 0 2 0 7\n0 3 0 1 1\n"] = "5 columns of numbers could be a dense matrix",
    [";A;B;C\nA;0;1;0\nB;1;0;0\nC;0;1;0\n"] = "rows and columns have the same names",
  } do
    helpers.fails(function()
      edges_of(text)
    end, "edges is ambiguous", cause, "put a heading above the edges")
  end
  lu.assertEquals(edges_of "source,target,weight\n1,0,2\n0,3,0\n4,0,5\n", "0>3 1>0 4>0")
  for _, text in ipairs { "0 1\n0 2\n1 2\n", "0\t1\n0\t2\n1\t2\n", "source,target\n0,1\n0,2\n1,2\n" } do
    lu.assertEquals(edges_of(text), "0>1 0>2 1>2")
  end
end

function T.test_doubtful_rows_and_marks_are_refused()
  for text, cause in pairs {
    ["weight,source,target\n1,1,2\n1,5,2,3\n"] = ':3: got "1,5,2,3", expected the heading\'s 3 cells',
    ["source node target node w\n1 2 3\n"] = "expected the heading's 5 cells",
    ["id\tsource\ttarget\tw\n1\t\t20\t5\n"] = "two nodes in columns 2 and 3",
    ["Source,Target,Type\n1,2,Undirected\n2,3,Sideways\n"] = "a direction in column 3",
    ["id,source,target\n1,1,2\n2,2,3\nTotal,3,5\n"] = "remove the row of totals",
    ["# not undirected\n1 2\n"] = 'begin it with "# Directed" or "# Undirected"',
    ["# Bipartite\n1 1\n2 1\n"] = 'begin it with "% bip"',
  } do
    helpers.fails(function()
      edges_of(text)
    end, cause)
  end
end

return T
