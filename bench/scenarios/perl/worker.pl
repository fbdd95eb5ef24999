# An interpreter with one C function for each operator. It does a little of the task on each line.
use strict;
use warnings;

$| = 1;
srand 1;
my @hosts = map { sprintf "host%d.zone%d", rand 500, rand 9 } 1 .. 8000;
my $log = join "\n", map { "GET /$_/index 200" } @hosts;
my @grid = map { [map { rand } 1 .. 28] } 1 .. 28;

my %tasks = (
    tally   => sub { my %seen; $seen{$_}++ for @hosts, @hosts },
    rewrite => sub { (my $copy = $log) =~ s/host(\d+)\.zone(\d)/$2-$1/g },
    rank    => sub { my @sorted = sort { length $a <=> length $b or $a cmp $b } @hosts[0 .. 2999] },
    matrix  => sub {
        my $sum = 0;
        for my $i (0 .. 27) {
            for my $j (0 .. 27) { $sum += $grid[$i][$_] * $grid[$_][$j] for 0 .. 27 }
        }
    },
);
while (my $task = <STDIN>) {
    chomp $task;
    $tasks{$task}->();
    print "TASK_DONE\n";
}
