import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.api.python.PythonUtils;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Literal$;
import org.apache.spark.sql.catalyst.expressions.NamedArgumentExpression;
import org.apache.spark.sql.types.AtomicType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Function1;
import scala.collection.immutable.Seq;

/**
 * Builds the call of one function while Spark analyzes a query. It puts named arguments in their places, fills in
 * defaults, casts, and refuses what is already seen to be wrong. Spark's own Janino compiles it, so: no generics.
 */
public class Call extends scala.runtime.AbstractFunction1 {
  private String usage;
  private Function1 udf;
  private Function1 namesake;
  private Function1 combiner;
  private int text;
  private Map languages = Collections.EMPTY_MAP;
  private final List names = new ArrayList();
  private final List types = new ArrayList();
  private final List casts = new ArrayList();
  private final List defaults = new ArrayList();
  private int required;

  /** The UDF takes the argument at `text` first. */
  public void init(String usage, Function1 udf, int text) {
    this.text = text;
    this.usage = usage;
    this.udf = udf;
  }

  /** The type "language" is a string that, as a literal, must be a key of `languages`. */
  public void addParameter(String name, String type, Function1 cast, Object fallback, boolean needed) {
    if (needed) required++;
    names.add(name);
    types.add(type);
    casts.add(cast);
    defaults.add(fallback);
  }

  public void setLanguages(Map languages) {
    this.languages = languages;
  }

  /** Spark's function of the same name, which keeps the calls with three positional arguments. */
  public void setNamesake(Function1 namesake) {
    this.namesake = namesake;
  }

  /** The call is this function of vectors, and the UDF turns each text into one. */
  public void setCombiner(Function1 combiner) {
    this.combiner = combiner;
  }

  public Object apply(Object arguments) {
    Seq given = (Seq) arguments;
    Expression[] slots = new Expression[names.size()];
    boolean named = false;
    for (int i = 0; i < given.size(); i++) {
      Expression argument = (Expression) given.apply(i);
      int slot = i;
      if (argument instanceof NamedArgumentExpression) {
        named = true;
        String key = ((NamedArgumentExpression) argument).key();
        slot = names.indexOf(key.toLowerCase(Locale.ROOT));
        if (slot < 0) refuse("no argument is named '" + key + "'.");
        argument = ((NamedArgumentExpression) argument).value();
      } else if (named) {
        refuse("a positional argument follows a named one.");
      } else if (i >= slots.length) {
        refuse("too many arguments.");
      }
      if (slots[slot] != null) refuse("'" + names.get(slot) + "' is given twice.");
      slots[slot] = argument;
    }
    if (namesake != null && !named && given.size() == 3) {
      if (code(slots[1]) != null || code(slots[2]) != null) {
        refuse("three positional arguments mean Spark's own translate, which swaps characters. For languages write "
            + "translate(text, 'en', source => 'de'); for characters, char_translate(text, from, to).");
      }
      return namesake.apply(given);
    }
    if (!languages.isEmpty() && !named && given.size() == 3) refuse("give the source by name, as source => 'de'.");
    List built = new ArrayList();
    for (int i = 0; i < slots.length; i++) {
      if (slots[i] != null) built.add(check(i, slots[i]));
      else if (defaults.get(i) != null) built.add(Literal$.MODULE$.apply(defaults.get(i)));
      else if (i < required) refuse("'" + names.get(i) + "' is missing.");
    }
    if (built.size() == 2 && "en".equals(code((Expression) built.get(1)))) {
      refuse("the source is English unless given. Name the text's language, as in source => 'de'.");
    }
    if (combiner != null) return combiner.apply(PythonUtils.toSeq(built));
    built.add(0, built.remove(text));
    return udf.apply(PythonUtils.toSeq(built));
  }

  private Object check(int slot, Expression argument) {
    String type = (String) types.get(slot);
    String actual = argument.dataType().catalogString();
    if (type.equals("labels")) {
      if (!actual.matches("void|array<(string|void)>")) refuse("'labels' must be an array, as array('a', 'b').");
      return call((Function1) casts.get(slot), cast(argument, DataTypes.StringType));
    }
    if (combiner != null && actual.matches("array<(float|double|int|bigint|decimal.*)>")) {
      return cast(argument, DataTypes.FloatType);
    }
    if (!(argument.dataType() instanceof AtomicType || argument.dataType() instanceof NullType)) {
      refuse("'" + names.get(slot) + "' cannot be of type " + actual + ".");
    }
    if (combiner != null) return call(udf, argument);
    if (type.equals("language") && literal(argument) != null) {
      if (code(argument) == null) {
        refuse("unsupported language '" + literal(argument) + "'. Use a code or an English name, as 'de' or 'German'.");
      }
      return Literal$.MODULE$.apply(code(argument));
    }
    if (actual.equals(type.equals("language") ? "string" : type)) return argument;
    return call((Function1) casts.get(slot), argument);
  }

  private static Object call(Function1 builder, Expression argument) {
    return builder.apply(PythonUtils.toSeq(Collections.singletonList(argument)));
  }

  private static Expression cast(Expression array, DataType element) {
    return new Cast(array, DataTypes.createArrayType(element), scala.Option.empty());
  }

  private static String literal(Expression argument) {
    Object value = argument instanceof Literal ? ((Literal) argument).value() : null;
    return value instanceof UTF8String ? value.toString() : null;
  }

  private String code(Expression argument) {
    String text = literal(argument);
    return text == null ? null : (String) languages.get(text.trim().toLowerCase(Locale.ROOT));
  }

  private void refuse(String cause) {
    Map parameters = Collections.singletonMap("errorMessage", usage + ": " + cause);
    Platform.throwException(new AnalysisException("USER_RAISED_EXCEPTION", PythonUtils.toScalaMap(parameters)));
  }
}
