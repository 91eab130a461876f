import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import weka.attributeSelection.ASEvaluation;
import weka.attributeSelection.Ranker;
import weka.classifiers.Classifier;
import weka.classifiers.Evaluation;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;
import weka.filters.Filter;
import weka.filters.unsupervised.attribute.Remove;

/** Malviya's 16 cells in one JVM. Prints the seconds after loading, and then each cell's accuracy, as JSON. */
public class MalviyaTable {
    public static void main(String[] args) throws Exception {
        Instances data = DataSource.read(args[0]);
        data.setClassIndex(data.numAttributes() - 1);
        List<Double> accuracies = new ArrayList<>();
        long started = System.nanoTime();
        for (String score : List.of("ChiSquaredAttributeEval", "GainRatioAttributeEval")) {
            ASEvaluation evaluator = ASEvaluation.forName("weka.attributeSelection." + score, null);
            evaluator.buildEvaluator(data);
            int[] ranking = new Ranker().search(evaluator, data);
            for (int size = 5; size <= 20; size += 5) {
                Instances reduced = keepBest(data, ranking, size);
                for (String scheme : List.of("misc.VFI", "trees.NBTree")) {
                    Classifier classifier = Classifier.forName("weka.classifiers." + scheme, null);
                    Evaluation evaluation = new Evaluation(reduced);
                    evaluation.crossValidateModel(classifier, reduced, 10, new Random(1));
                    accuracies.add(evaluation.pctCorrect() / 100);
                }
            }
        }
        System.out.println("[" + (System.nanoTime() - started) / 1e9 + "," + accuracies + "]");
    }

    static Instances keepBest(Instances data, int[] ranking, int size) throws Exception {
        int[] kept = Arrays.copyOf(ranking, size + 1);
        kept[size] = data.classIndex();
        Remove remove = new Remove();
        remove.setAttributeIndicesArray(kept);
        remove.setInvertSelection(true);
        remove.setInputFormat(data);
        return Filter.useFilter(data, remove);
    }
}
