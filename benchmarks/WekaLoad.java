import weka.core.converters.ConverterUtils.DataSource;

/** Prints the best of five times that Weka takes to load a file, in seconds. bench_reading.py runs it. */
public class WekaLoad {
    public static void main(String[] args) throws Exception {
        long best = Long.MAX_VALUE;
        for (int run = 0; run < 5; run++) {
            long started = System.nanoTime();
            DataSource.read(args[0]);
            best = Math.min(best, System.nanoTime() - started);
        }
        System.out.println(best / 1e9);
    }
}
