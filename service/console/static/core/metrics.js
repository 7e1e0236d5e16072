// The metrics that are single numbers, in the order shown.

const metric = (key, name, better, meaning) => ({ key, name, better, meaning });

const METRICS = [
  metric("deviance", "Mean deviance", "lower", "The loss that the fit minimises"),
  metric("pinball_loss", "Pinball loss", "lower", "The loss that a quantile minimises"),
  metric("r2", "R²", "higher", "Share of the variance explained"),
  metric("rmse", "RMSE", "lower", "Root mean squared error"),
  metric("mae", "MAE", "lower", "Mean absolute error"),
  metric("accuracy", "Accuracy", "higher", "Share of rows classed rightly"),
  metric("roc_auc", "ROC AUC", "higher", "0.5 is chance, 1 a perfect ranking"),
  metric("precision", "Precision", "higher", "Share of calls that are right"),
  metric("recall", "Recall", "higher", "Share of true cases found"),
  metric("f1", "F1", "higher", "Precision and recall in one"),
  metric("f1_micro", "F1, micro", "higher", "Over all labels together"),
  metric("f1_macro", "F1, macro", "higher", "The mean of each label’s F1"),
  metric("subset_accuracy", "Subset accuracy", "higher", "Rows with every label right"),
  metric("hamming_loss", "Hamming loss", "lower", "Share of labels that are wrong"),
  metric("log_loss", "Log loss", "lower", "Punishes confident mistakes"),
  metric("brier", "Brier score", "lower", "Squared error of probabilities"),
  metric("gini", "Gini", "higher", "How well the predictions rank the rows; 0 is chance"),
  metric("ks", "KS", "higher", "The widest gap between the two classes’ probabilities"),
  metric("lift", "Lift", "higher", "The top tenth of the predictions, as a multiple of the average"),
];

export const metricsIn = (...sets) => METRICS.filter(({ key }) => sets.some((set) => set && key in set));
