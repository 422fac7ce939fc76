//! The shares of the way that take a linear margin to zero, with the largest of them as small as can be.

use crate::numeric::dot;

/// A column goes the full share from this part of the [`Taper`]'s gain on.
const FULL_SHARE_FROM: f64 = 0.05;

/// Shares taper to 0 with the smallest gains, so that rounding cannot flip one. This is the gain that they are small beside.
#[derive(Clone, Copy)]
pub(super) enum Taper {
    /// For a table, also beside pixels. However many columns have small gains, they then lose at most 1.25% of the whole.
    Mean,
    /// For pixels, whose small gains are mostly noise that changes its sign along the path.
    Largest,
}

/// A linearised condition on the shares: `gains · shares ≥ needed`.
pub(super) struct Condition<'a> {
    pub gains: &'a [f64],
    pub needed: f64,
}

impl Condition<'_> {
    /// One share for all columns that help, which meets it or comes closest.
    pub fn equal_shares(&self, taper: Taper) -> Vec<f64> {
        // Which gains help is a matter of chance, so there is no branch to mispredict.
        let helping = || self.gains.iter().map(|&gain| if gain > 0.0 { gain } else { 0.0 });
        let full_from = FULL_SHARE_FROM
            * match taper {
                Taper::Mean => helping().sum::<f64>() / self.gains.len() as f64,
                Taper::Largest => helping().fold(0.0, f64::max),
            };
        if full_from == 0.0 {
            // The margin is flat here, so only the reference tells where to go.
            return vec![f64::from(self.needed > 0.0); self.gains.len()];
        }
        let unit = |gain: f64| (gain / full_from).min(1.0);
        // Each round cuts more shares at 1, and raises the tapered ones to make up for them.
        let (mut share, mut cut) = (0.0_f64, -1.0);
        loop {
            let (mut count, mut gained, mut rest) = (0.0, 0.0, 0.0);
            for gain in helping() {
                let whole = f64::from(u8::from(share * unit(gain) >= 1.0));
                (count, gained, rest) =
                    (count + whole, gained + whole * gain, rest + (1.0 - whole) * unit(gain) * gain);
            }
            if std::mem::replace(&mut cut, count) == count || rest == 0.0 {
                return helping().map(|gain| (share * unit(gain)).min(1.0)).collect();
            }
            share = share.max((self.needed - gained) / rest);
        }
    }

    /// Shares that meet both. They are the equal shares of some blend of the two, which bisection finds.
    pub fn equal_shares_with(&self, other: &Self, taper: Taper) -> Vec<f64> {
        let meets_other = |shares: &[f64]| dot(other.gains, shares) >= other.needed;
        let mut shares = self.equal_shares(taper);
        if meets_other(&shares) {
            return shares;
        }
        // The first condition keeps some weight, so that the shares head for the tie even where both cannot hold.
        let (mut low, mut high) = (0.0, 0.9);
        for _ in 0..20 {
            let weight = f64::midpoint(low, high);
            let blend = |own: f64, other: f64| own + weight * (other - own);
            let gains: Vec<f64> = self.gains.iter().zip(other.gains).map(|(&own, &other)| blend(own, other)).collect();
            shares = Condition { gains: &gains, needed: blend(self.needed, other.needed) }.equal_shares(taper);
            *(if meets_other(&shares) { &mut high } else { &mut low }) = weight;
        }
        shares
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_shares(found: Vec<f64>, wanted: &[f64]) {
        assert!(found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-4), "{found:?}");
    }

    #[test]
    fn the_columns_that_help_go_one_share_up_to_the_whole_way() {
        let shares = |needed| Condition { gains: &[4.0, 1.0, -3.0, 2.0], needed }.equal_shares(Taper::Mean);
        assert_shares(shares(2.1), &[0.3, 0.3, 0.0, 0.3]);
        assert_shares(shares(9.0), &[1.0, 1.0, 0.0, 1.0]);
        assert_shares(shares(-1.0), &[0.0; 4]);
    }

    #[test]
    fn a_tapered_share_goes_on_once_the_others_have_gone_the_whole_way() {
        let shares = |needed| Condition { gains: &[100.0, 2.5], needed }.equal_shares(Taper::Largest);
        assert_shares(shares(50.625), &[0.5, 0.25]);
        assert_shares(shares(102.0), &[1.0, 0.8]);
    }

    #[test]
    fn a_second_condition_binds_only_where_the_first_breaks_it() {
        let tie = Condition { gains: &[1.0, 1.0], needed: 1.0 };
        let with = |needed| tie.equal_shares_with(&Condition { gains: &[1.0, -1.0], needed }, Taper::Largest);
        assert_shares(with(0.4), &[0.7, 0.3]);
        assert_shares(with(-0.4), &[0.5, 0.5]);
    }
}
