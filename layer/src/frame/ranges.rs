//! A set of bytes, kept as ranges.

use std::collections::BTreeMap;

/// Ranges that neither touch nor overlap, from the start of each to its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    pub fn add(&mut self, [mut start, mut end]: [u64; 2]) {
        if start >= end {
            return;
        }
        while let Some((&own_start, &own_end)) =
            self.0.range(..=end).next_back().filter(|&(_, &own_end)| own_end >= start)
        {
            self.0.remove(&own_start);
            start = start.min(own_start);
            end = end.max(own_end);
        }
        self.0.insert(start, end);
    }

    pub fn remove(&mut self, range: [u64; 2]) {
        for [start, end] in self.within(range) {
            let Some((&own_start, &own_end)) = self.0.range(..=start).next_back() else { continue };
            self.0.remove(&own_start);
            self.add([own_start, start]);
            self.add([end, own_end]);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = [u64; 2]> + '_ {
        self.0.iter().map(|(&start, &end)| [start, end])
    }

    /// The parts of a range that are in the set.
    pub fn within(&self, [start, end]: [u64; 2]) -> Vec<[u64; 2]> {
        let overlapping = self.0.range(..end).rev().take_while(|&(_, &own_end)| own_end > start && start < end);
        let mut parts: Vec<_> =
            overlapping.map(|(&own_start, &own_end)| [own_start.max(start), own_end.min(end)]).collect();
        parts.reverse();
        parts
    }

    /// The parts of a range that are not.
    pub fn gaps(&self, [start, end]: [u64; 2]) -> Vec<[u64; 2]> {
        let mut gaps = Vec::new();
        let mut at = start;
        for [own_start, own_end] in self.within([start, end]).into_iter().chain([[end, end]]) {
            if at < own_start {
                gaps.push([at, own_start]);
            }
            at = own_end;
        }
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::Ranges;

    #[test]
    fn ranges_join_and_split() {
        let mut ranges = Ranges::default();
        for range in [[10, 20], [30, 40], [20, 25], [50, 50], [38, 45]] {
            ranges.add(range);
        }
        assert_eq!(ranges.iter().collect::<Vec<_>>(), [[10, 25], [30, 45]]);
        assert_eq!(ranges.within([12, 32]), [[12, 25], [30, 32]]);
        assert_eq!(ranges.gaps([0, 50]), [[0, 10], [25, 30], [45, 50]]);
        ranges.remove([15, 35]);
        assert_eq!(ranges.iter().collect::<Vec<_>>(), [[10, 15], [35, 45]]);
    }
}
