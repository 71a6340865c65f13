//! A menu split by which daemons run where, with the room that they leave.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{Amounts, DaemonId, Menu, OfferingSet};

/// The daemons that run on some offerings, and no others.
#[derive(Clone, Debug)]
pub struct Crew {
    pub daemons: Vec<DaemonId>,
    pub overhead: Amounts,
    pub offerings: OfferingSet,
}

/// The offerings of one type that share a crew.
#[derive(Clone, Debug)]
pub struct Cell {
    pub instance_type: u32,
    pub crew: u32,
    /// Allocatable less daemons, in every dimension.
    pub room: Amounts,
}

/// Shared by every pool and claim on which the same daemons run.
#[derive(Clone, Debug)]
pub struct Layout {
    pub crews: Vec<Crew>,
    /// The roomiest first, so that a cell can only be dominated by an earlier one.
    pub cells: Vec<Cell>,
    /// Each offering's index in `cells`.
    pub cell_of: Vec<u32>,
    /// The offerings that the daemons alone do not overfill.
    pub viable: OfferingSet,
    /// The offerings where some daemon cannot get its volumes.
    pub troubled: OfferingSet,
}

impl Layout {
    /// Takes each daemon with its footprint and the offerings that it runs on.
    pub fn new<'a>(menu: &Menu, daemons: impl Iterator<Item = (DaemonId, &'a Amounts, &'a OfferingSet)>) -> Self {
        let mut crews = vec![Crew { daemons: Vec::new(), overhead: Amounts::default(), offerings: menu.everything() }];
        for (daemon, footprint, reach) in daemons {
            for index in 0..crews.len() {
                if crews[index].offerings.is_disjoint(reach) {
                    continue;
                }
                if !crews[index].offerings.is_subset(reach) {
                    let mut rest = crews[index].clone();
                    rest.offerings.difference_with(reach);
                    crews[index].offerings.intersect_with(reach);
                    crews.push(rest);
                }
                crews[index].daemons.push(daemon);
                crews[index].overhead.add(footprint);
            }
        }
        let mut cells = Vec::with_capacity(menu.types.len());
        let mut cell_of = vec![0; menu.offerings.len()];
        for (index, crew) in crews.iter().enumerate() {
            for (instance_type, offerings) in &crew.offerings.ones().chunk_by(|it| menu.offerings[*it].instance_type) {
                offerings.for_each(|offering| cell_of[offering] = cells.len() as u32);
                let room = menu.types[instance_type as usize].allocatable.minus(&crew.overhead);
                cells.push(Cell { instance_type, crew: index as u32, room });
            }
        }
        let order = (0..cells.len()).sorted_by_key(|cell| Reverse(cells[*cell].room.as_slice())).collect_vec();
        let mut rank = vec![0; cells.len()];
        order.iter().enumerate().for_each(|(position, cell)| rank[*cell] = position as u32);
        let mut viable = menu.everything();
        for (offering, cell) in cell_of.iter_mut().enumerate() {
            viable.set(offering, cells[*cell as usize].room.as_slice().iter().all(|room| *room >= 0));
            *cell = rank[*cell as usize];
        }
        let cells = order.into_iter().map(|cell| cells[cell].clone()).collect();
        Self { crews, cells, cell_of, viable, troubled: OfferingSet::with_capacity(menu.offerings.len()) }
    }

    pub fn cell(&self, offering: usize) -> &Cell {
        &self.cells[self.cell_of[offering] as usize]
    }

    pub fn crew(&self, offering: usize) -> &Crew {
        &self.crews[self.cell(offering).crew as usize]
    }
}
