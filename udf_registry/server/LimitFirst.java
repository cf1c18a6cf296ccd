import java.util.Collections;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import scala.runtime.AbstractFunction1;

/**
 * An optimizer rule that applies a LIMIT, and an ORDER BY of other columns, before the calls in the select list.
 * Spark would infer the limit's rows in each partition, and with ORDER BY all rows.
 */
public class LimitFirst extends Rule {
  public TreeNode apply(TreeNode plan) {
    if (!plan.containsPattern(TreePattern.PYTHON_UDF())) return plan;
    TreeNode global = plan.mapChildren(new Descend(this));
    if (!(global instanceof GlobalLimit && ((GlobalLimit) global).child() instanceof LocalLimit)) return global;
    LocalLimit local = (LocalLimit) ((GlobalLimit) global).child();
    Sort sort = local.child() instanceof Sort ? (Sort) local.child() : null;
    LogicalPlan below = sort == null ? local.child() : sort.child();
    if (!(below instanceof Project) || !below.deterministic()) return global;
    LogicalPlan rows = ((Project) below).child();
    if (sort != null && !sort.references().subsetOf(rows.outputSet())) return global;
    TreeNode limited = apply(over(global, over(local, sort == null ? (TreeNode) rows : over(sort, rows))));
    return hasCall((Project) below) || limited instanceof Project ? over(below, limited) : global;
  }

  /** What `injectOptimizerRule` takes: a function from a session to the rule. */
  public Object builder() {
    return new Give(this);
  }

  private static boolean hasCall(Project project) {
    for (int i = 0; i < project.projectList().size(); i++) {
      if (((TreeNode) project.projectList().apply(i)).containsPattern(TreePattern.PYTHON_UDF())) return true;
    }
    return false;
  }

  private static TreeNode over(TreeNode operator, TreeNode child) {
    return operator.withNewChildren(PythonUtils.toSeq(Collections.singletonList(child)));
  }

  public static class Descend extends AbstractFunction1 {
    private final LimitFirst rule;

    Descend(LimitFirst rule) {
      this.rule = rule;
    }

    public Object apply(Object plan) {
      return rule.apply((TreeNode) plan);
    }
  }

  public static class Give extends AbstractFunction1 {
    private final LimitFirst rule;

    Give(LimitFirst rule) {
      this.rule = rule;
    }

    public Object apply(Object session) {
      return rule;
    }
  }
}
