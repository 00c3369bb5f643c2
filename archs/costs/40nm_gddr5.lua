-- The differences from 28nm_gddr5.lua; 12nm.lua says what each entry means. Tags: docs/estimates.md.
return {
  base = "28nm_gddr5",
  description = "TSMC 40 nm with GDDR5, as in X2070",
  scale = {
    logic = 28.9 / 7.7, -- [KM]
    sram = 28.9 / 7.7, -- estimate: as logic
    logic_energy = 2.6 / 1.5, -- [JO]'s 45 nm
    sram_energy = 1.4, -- estimate
    wire_energy = 1.4, -- estimate
  },
  ["energy.chip.clock"] = 23, -- estimate: 5nm.lua's, by density and logic_energy
}
