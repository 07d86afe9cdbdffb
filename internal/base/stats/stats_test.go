package stats

import (
	"math"
	"testing"
)

func TestFisherGivesTheChanceOfTheTeaTaster(t *testing.T) {
	for right, want := range map[int]float64{4: 1.0 / 70, 3: 17.0 / 70, 2: 1} {
		if got := FisherPValue(ShareOf(4-right, 4), ShareOf(right, 4)); math.Abs(got-want) > 1e-12 {
			t.Errorf("%d cups of 4: got %v, want %v", right, got, want)
		}
	}
}

func TestCountsFromADamagedFileDoNotPanic(t *testing.T) {
	counts := []float64{-3, 0, 0.5, 7, 1e200, math.NaN()}
	for _, some := range counts {
		for _, of := range counts {
			FisherPValue(Share{some, of}, Share{5, 6})
			FisherPValue(Share{1, 6}, Share{some, of})
		}
	}
}

func TestARiseMustExceedBothPartsOfAMargin(t *testing.T) {
	margin := Margin{Share: 0.5, Floor: 10}
	for _, c := range []struct {
		before, after float64
		want          bool
	}{{100, 151, true}, {100, 149, false}, {1, 10, false}, {-100, -49, true}, {math.NaN(), 500, false}} {
		if margin.Exceeded(c.before, c.after) != c.want {
			t.Errorf("from %v to %v: want %v", c.before, c.after, c.want)
		}
	}
}

func TestAFlatSeriesDoesNotRise(t *testing.T) {
	flat := make([]float64, 30)
	if trend, rank := TrendScore(flat), RankScore(flat, flat); trend != 0 || rank > 0 {
		t.Errorf("the scores are %v and %v", trend, rank)
	}
}
